"""The series that a table's id columns name."""

import numpy as np
import pandas as pd
from pandas.api.types import is_string_dtype

from gnban_rdl.data.parsing.rows import Rows
from gnban_rdl.data.parsing.values import as_text
from gnban_rdl.data.pooling import naturally, pooled
from gnban_rdl.errors import GnbanError


def pop_series(rows: Rows, names: list[str], count: int) -> tuple[pd.DataFrame, np.ndarray]:
    """The distinct ids in their natural order, and each row's place among them."""
    series, keys, ranks = np.zeros(count, np.int32), pd.DataFrame(index=[0]), np.empty((0, 1), np.int64)
    for name in names:
        column = rows.pop(name)
        if empty := pooled((rows.table, name, "empty"), int((column.codes < 0).sum())):
            raise GnbanError(f"{rows.where(name)} is empty in {empty:,} of its rows, and every row needs an id.")
        values = column.categories
        pairs = series.astype(np.int64)
        pairs *= len(values)
        pairs += column.codes
        pairs, distinct = pd.factorize(pairs)
        series = pairs.astype(np.int32)
        earlier, own = np.divmod(distinct, len(values))
        ranks = np.vstack([_natural_ranks(values)[own], ranks[:, earlier]])
        # Text becomes integers only where that loses nothing: 007 stays text, and so does the 7 beside it.
        if rows.from_text and is_string_dtype(values) and as_text(values).str.fullmatch(r"0|-?[1-9][0-9]{0,17}").all():
            values = values.astype("int64")
        keys = keys.iloc[earlier].reset_index(drop=True)
        keys[name] = values[own]
    order = np.lexsort(ranks) if names else np.zeros(1, int)
    return keys.iloc[order].reset_index(drop=True), np.argsort(order).astype(np.int32)[series]


def _natural_ranks(values: pd.Index) -> np.ndarray:
    """Ranks in which 2 comes before 10, so that ids have one order whatever their type."""
    spelt = zip(as_text(values), values, strict=True)
    padded = [(naturally(text), str(value)) for text, value in spelt]
    return np.argsort(sorted(range(len(padded)), key=padded.__getitem__))
