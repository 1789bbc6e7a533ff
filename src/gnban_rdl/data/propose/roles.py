"""Which table holds the sales, and which of its columns are the time, the target and the ids."""

import re
from collections.abc import Collection, Iterable
from typing import NamedTuple

import numpy as np
import pandas as pd

from gnban_rdl.data.clock import own_step
from gnban_rdl.data.parsing.dates import AmbiguousDates, as_days, look_like_dates
from gnban_rdl.data.parsing.rows import Rows, listed
from gnban_rdl.data.parsing.totals import TOTAL
from gnban_rdl.data.parsing.values import as_numbers, as_text, is_blank
from gnban_rdl.data.spec import TaskSpec
from gnban_rdl.data.step import Step
from gnban_rdl.errors import GnbanError

TARGETS = [r"unit(?!.?(price|cost))|qty|quantity|demand|sold|^y$|target", "sales|volume", "revenue|turnover|amount"]
THINGS = "store|shop|item|product|sku|article|dept|location|outlet|series"
ENTITY = rf"{THINGS}|nbr$|(^|_)id$"
RECEIPT = r"basket|receipt|invoice|(order|transaction|ticket|line|customer|household|user).?(id|no|n[a-z]*r)$"
PLANNED = r"(?<!fuel_)(?<!oil_)price|promo|discount|holiday|event|open|snap|display|mailer"
TIME = r"date|time|(day|week|month)(?!ly)|period|quarter|^ds$"
GLANCE = 20  # values that show whether a column is worth parsing as dates


class Time(NamedTuple):
    """A table's column of dates. Where these are ambiguous, only its name is known."""

    column: str
    step: Step | None = None
    first: int = 0
    last: int = 0


def named(columns: Iterable[str], pattern: str) -> list[str]:
    return [column for column in columns if re.search(pattern, column, re.IGNORECASE)]


def time_of(rows: Rows, spec: TaskSpec) -> Time | None:
    """The first column of dates. Plain numbers are dates only under a name that says so, and if no other column is."""
    timely = named(rows.columns, TIME)
    for column in sorted(rows.columns, key=lambda name: (_is_number(rows, name, spec), name not in timely)):
        values = rows.columns[column].categories
        values = values[~as_text(values).str.contains(rf"\b(?:{TOTAL})\b", case=False).to_numpy(bool)]
        may_be = column in timely or not _is_number(rows, column, spec) or as_text(values).str.len().eq(8).all()
        if len(values) and may_be and look_like_dates(values[:GLANCE], spec).all():
            try:
                days = np.unique(as_days(values, spec, column))
                return Time(column, Step(own_step(days)), days[0], days[-1])
            except AmbiguousDates:
                return Time(column)
            except GnbanError:
                continue
    return None


def sales_of(tables: dict[str, Rows], times: dict[str, Time], spec: TaskSpec) -> tuple[str, str, list[str]]:
    """The likeliest table of sales, its target and its columns of numbers."""
    numbers = {
        name: [each for each in tables[name].columns if each != time.column and _is_number(tables[name], each, spec)]
        for name, time in times.items()
    }
    if not (candidates := [name for name in numbers if numbers[name]]):
        raise GnbanError(f"None of {listed(tables)} has a column of dates beside a column of numbers to forecast.")
    name = max(candidates, key=lambda name: (bool(named(numbers[name], "|".join(TARGETS))), len(tables[name])))
    amounts = [column for column in numbers[name] if not named([column], ENTITY)]
    guesses = [column for words in (*TARGETS, "") for column in named(amounts, words)]
    return name, (guesses or numbers[name][::-1])[0], numbers[name]


def id_candidates(columns: list[str], numbers: list[str], dates_repeat: bool) -> list[str]:
    labels = [column for column in columns if column not in numbers and not named([column], PLANNED)]
    return named(columns, ENTITY) or (labels or columns[:1] if dates_repeat else [])


def fewest_ids(series: pd.DataFrame, shared: Collection[str]) -> list[str]:
    """The columns of `series`, less those that the others imply, as an item implies its department.

    Those that other tables have too, the `shared` ones, are the last to go.
    """
    ids = list(series)
    # The first rows may be of one store, or of one item a store, so these stay.
    doubtful = [column for column in ids if series[column].nunique() > 1 and not named([column], "^(store|shop)")]
    for column in sorted(doubtful, key=lambda c: (c.casefold() in shared, series[c].nunique(), -doubtful.index(c))):
        others = [other for other in ids if other != column]
        if others and not series.duplicated(others).any():
            ids = others
    return ids


def _is_number(rows: Rows, column: str, spec: TaskSpec) -> bool:
    values = rows.columns[column].categories
    numbers = as_numbers(values, spec, column)
    return bool(len(values)) and np.array_equal(np.isnan(numbers), is_blank(values))
