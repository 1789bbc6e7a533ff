"""Tables that have no dates of their own, but the keys of a calendar table: d_1 for a day, or 11101 for a week."""

import numpy as np
import pandas as pd

from gnban_rdl.data.parsing.dates import as_days, look_like_dates
from gnban_rdl.data.parsing.rows import Rows, lookup
from gnban_rdl.data.parsing.values import as_text
from gnban_rdl.data.sources.sql import quoted
from gnban_rdl.data.spec import TaskSpec

RAW = "raw_"  # starts the name of a table that SQL dates
MAX_SPAN_DAYS = 92


def period_keys(calendar: Rows, time: str, spec: TaskSpec) -> list[str]:
    """If the table has one row a date, its columns each of whose values names one short stretch of them."""
    dates = calendar.columns[time]
    if dates.duplicated().any() or dates.isna().any() or not look_like_dates(dates.categories, spec).all():
        return []
    days = pd.Series(lookup(dates, as_days(dates.categories, spec, time), 0))
    spans = {name: days.groupby(column.codes).agg(np.ptp).max() for name, column in calendar.columns.items()}
    return [name for name, span in spans.items() if name != time and span < MAX_SPAN_DAYS and _is_key(calendar, name)]


def dating_sql(name: str, columns: list[str], calendar: Rows, time: str, key: str, target: str) -> str | None:
    """A view that gives table `name` its dates, if it has the calendar's `key` or a column for each of its values."""
    periods = set(as_text(calendar.columns[key].categories))
    source = quoted(RAW + name)
    if sum(column in periods for column in columns) > 1:
        others = ", ".join(quoted(column) for column in columns if column not in periods)
        cells = f"columns(* exclude ({others}))" if others else "columns(*)"
        source = f"(unpivot {source} on {cells} into name {quoted(key)} value {quoted(target)})"
    elif key.casefold() not in map(str.casefold, columns):
        return None
    day, table = quoted(time), quoted(calendar.table)
    first = f"min({day}) as {day} from {table}"
    if not as_text(calendar.columns[time].categories).str.match(r"\d{4}-\d\d-\d\d").all():  # others do not sort
        first = f"arg_min({day}, line) as {day} from (select *, row_number() over () as line from {table})"
    return (
        f"create view {quoted(name)} as select * exclude ({quoted(key)})\n"
        f"from {source}\n"
        f"join (select {quoted(key)}, {first} group by all) using ({quoted(key)});"
    )


def _is_key(calendar: Rows, name: str) -> bool:
    column = calendar.columns[name]
    return len(column.categories) > 1 and not column.isna().any()
