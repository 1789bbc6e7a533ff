"""Forecasts as tables, and tables as files."""

from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.csv

from gnban_rdl.data.panel import Panel
from gnban_rdl.errors import GnbanError
from gnban_rdl.runtime.atomic import replacing
from gnban_rdl.scoring.hierarchy import group_numbers, summing_matrix
from gnban_rdl.scoring.outcome import Outcome

# What a spreadsheet would run. Text that has apostrophes before that gets one more, so that it can be read back.
FORMULA = r"'*(?:\s*[=+\-@]|[\t\r])"
NUMBER = r"[+-]?\d+(?:\.\d+)?"  # which is only a number


def forecast_table(outcome: Outcome, labels: Mapping[str, object] | None = None) -> pd.DataFrame:
    """A row for each series and date. `labels` are the same on all rows."""
    prediction = outcome.prediction
    values = {
        "forecast": prediction.mean,
        **({"change": prediction.mean - outcome.scenario.before} if outcome.scenario else {}),
        **{f"q{quantile}": prediction.quantiles[quantile] for quantile in sorted(prediction.quantiles)},
        **prediction.parts,
        **{f"effect_{name}": effect for name, effect in prediction.effects.items()},
        **({} if outcome.actual is None else {"actual": outcome.actual}),
    }
    keys, dates = outcome.history.keys, outcome.dates
    columns = {"date": np.tile(dates, len(keys)), **{name: array.ravel() for name, array in values.items()}}
    return beside(keys.iloc[np.arange(len(keys)).repeat(len(dates))], {**(labels or {}), **columns})


def summed(
    panel: Panel, by: Sequence[str], values: Mapping[str, np.ndarray]
) -> tuple[pd.DataFrame, dict[str, np.ndarray]]:
    """The groups of the static columns `by`, and each array summed over their series."""
    groups = group_numbers(panel.static, by)
    _, first = np.unique(groups, return_index=True)
    keys = panel.static.assign(**{name: panel.keys[name] for name in panel.keys})[list(by)].iloc[first]
    matrix = summing_matrix(groups)
    return keys, {name: matrix @ array.astype(np.float64) for name, array in values.items()}


def beside(keys: pd.DataFrame, values: Mapping[str, object]) -> pd.DataFrame:
    """The keys, then the values. A key with the name of a value gets the suffix `_id`."""
    taken, names = {*values, *keys}, {}
    for key in (key for key in keys if key in values):
        name = key
        while name in taken:
            name += "_id"
        names[key] = name
        taken.add(name)
    keys = keys.rename(columns=names).reset_index(drop=True)
    return pd.concat([keys, pd.DataFrame(values, index=keys.index, copy=False)], axis=1)


def write_table(table: pd.DataFrame, path: Path) -> None:
    """As Parquet or CSV, by the suffix."""
    if path.suffix not in (".parquet", ".csv"):
        raise GnbanError(f"Cannot write {path}: its name must end in .csv or .parquet.")
    with replacing(path) as draft:
        if path.suffix == ".parquet":
            # Dictionaries only pay for the repeated columns, and trying them on floats triples the time.
            repeated = [name for name, kind in table.dtypes.items() if kind.kind != "f"]
            table.to_parquet(draft, index=False, use_dictionary=repeated)
        else:
            cells = [_cells(column) for _, column in table.items()]
            # Arrow quotes all text, so a line break in a cell cannot start a new one.
            pyarrow.csv.write_csv(pa.table(cells, _defused(table.columns.to_series()).tolist()), draft)


def _cells(column: pd.Series) -> pa.Array:
    """Dates have a time of day only where some need it."""
    if column.dtype.kind == "M":
        whole_days = (column.dt.normalize().eq(column) | column.isna()).all()
        return pa.array(column).cast(pa.date32() if whole_days else pa.timestamp("s"), safe=False)
    return pa.array(_defused(column) if column.dtype.kind == "O" else column)


def _defused(column: pd.Series) -> pd.Series:
    """Text that a spreadsheet would run gets an apostrophe in front."""
    text = column.astype("string")
    risky = text.str.match(FORMULA, na=False) & ~text.str.fullmatch(NUMBER, na=False)
    return text.mask(risky, "'" + text)
