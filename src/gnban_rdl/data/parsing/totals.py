"""Rows that a report adds to a table: totals and notes."""

import numpy as np
import pandas as pd
from pandas.api.types import is_string_dtype

from gnban_rdl.data.findings import MAX_EXAMPLES, Finding
from gnban_rdl.data.spec import TaskSpec

TOTAL = (
    r"(?:grand |sub[- ]?)?total(?:s|es?|t)?|(?:gesamt|zwischen)?(?:summe|ergebnis)|gesamt|insgesamt|sum|somme|soma"
    r"|suma|summa|(?:eind|sub)?totaal|razem|toplam"
)


def without_totals(
    columns: dict[str, pd.Categorical], spec: TaskSpec, table: str
) -> tuple[dict[str, pd.Categorical], list[Finding]]:
    """The columns without the totals and notes that have no date, or lack an id. Other such rows are refused later."""
    time = (table in spec.tables and spec.tables[table].time) or spec.time
    if time not in columns:
        return columns, []
    is_sales = table == spec.sales and spec.target in columns
    ids = [columns[name] for name in spec.id if name in columns and is_sales]
    is_whole = all(column.codes.min(initial=0) >= 0 for column in (columns[time], *ids))
    if is_whole and not _totals(columns[time].categories).any():
        return columns, []

    undated = _say_total(columns[time]) | (columns[time].codes < 0)
    lacks_id = [column.codes < 0 for column in ids]
    named = np.any([_say_total(column) for column in columns.values()], axis=0)
    dropped = np.any([undated, *lacks_id], axis=0) & named
    if ids:
        dropped |= undated & np.all(lacks_id, axis=0)
    if is_sales:
        dropped |= undated & (columns[spec.target].codes < 0)
    if not dropped.any():
        return columns, []
    examples = tuple(
        " ".join(str(column[row])[:30] for column in columns.values() if column.codes[row] >= 0)
        for row in np.flatnonzero(dropped)[:MAX_EXAMPLES]
    )
    count = int(dropped.sum())
    problem = f"{table} has totals or notes in {count:,} of its rows"
    kept = {title: column[~dropped].remove_unused_categories() for title, column in columns.items()}
    return kept, [Finding("totals_row", count, problem, "they are left out", examples)]


def _say_total(column: pd.Categorical) -> np.ndarray:
    """For each row, whether it holds a word for a total."""
    return np.append(_totals(column.categories), False)[column.codes]


def _totals(values: pd.Index) -> np.ndarray:
    if not is_string_dtype(values):
        return np.zeros(len(values), bool)
    return np.asarray(values.str.contains(rf"\b(?:{TOTAL})\b", case=False), bool)
