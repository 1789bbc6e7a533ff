"""The sales table's calendar: its step, its first step and how many steps were observed."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from gnban_rdl.data.clock import Clock, clock_for, day_numbers, own_step, weekday, written
from gnban_rdl.data.panel import calendar
from gnban_rdl.data.parsing.rows import Rows
from gnban_rdl.data.parsing.values import as_days
from gnban_rdl.data.spec import MAX_HORIZON, TaskSpec
from gnban_rdl.errors import GnbanError

MAX_GAP_DAYS = {"zero": 366, "unknown": 3_660}
LONG_GAP_DAYS = 62
MAX_STEPS = 20_000
YEARS = (1900, 2199)


@dataclass(frozen=True)
class Timeline:
    clock: Clock
    first: int  # the clock's number for the first step
    observed: int
    origin: int  # the last step that anything may be inferred from
    first_is_partial: bool
    one_date_a_step: bool

    @property
    def dates(self) -> pd.DatetimeIndex:
        """As far ahead as any horizon reaches."""
        return calendar(self.clock.date(self.first), self.observed + MAX_HORIZON, self.clock.step)

    def steps(self, days: np.ndarray) -> np.ndarray:
        return self.clock.period(days) - self.first


def pop_days(rows: Rows, name: str, spec: TaskSpec) -> tuple[pd.Categorical, np.ndarray]:
    """Take the time column out of `rows`, with the day of each of its distinct values."""
    column = rows.pop(name)
    if empty := int((column.codes < 0).sum()):
        raise GnbanError(f"{rows.where(name)} is empty in {empty:,} of its rows: is there a row of totals or notes?")
    return column, as_days(column.categories, spec, rows.where(name))


def sales_clock(spec: TaskSpec, days: np.ndarray, where: str) -> Clock:
    """The clock of sorted, distinct `days`, which are checked for mistyped years."""
    gaps = np.diff(days)
    if len(gaps) and gaps.max() > MAX_GAP_DAYS[spec.missing]:
        before, after = map(written, days[gaps.argmax() :][:2])
        raise GnbanError(
            f"{where} jumps from {before} to {after}, and the limit is {MAX_GAP_DAYS[spec.missing]:,} days: "
            "is a year mistyped?"
        )
    for day in map(written, days[[0, -1]]):
        if not YEARS[0] <= int(day[:-6]) <= YEARS[1]:
            raise GnbanError(f"{where} holds {day}, and the limit is the years {YEARS[0]} to {YEARS[1]}.")
    step = spec.step or own_step(days)
    if not spec.step and step == "day" and len(gaps) > 2 and np.median(gaps) >= 6:
        raise GnbanError(f"{where} keeps no daily, weekly or monthly rhythm: set `step` to day, week or month.")
    return clock_for(days, step, spec.week_start)


def make_timeline(
    clock: Clock, days: np.ndarray, last_day: int, origin: pd.Timestamp | None, notes: list[str]
) -> Timeline:
    """`days` are sorted and distinct, and `last_day` is the last with a target."""
    first, last = clock.period(np.array([days[0], last_day])).tolist()
    one_date_a_step = len(np.unique(clock.period(days))) == len(days)

    gaps = np.diff(days)
    if len(gaps) and gaps.max() > LONG_GAP_DAYS:
        notes.append("No series has a row between {} and {}.".format(*map(written, days[gaps.argmax() :][:2])))

    def would_sell(start: int, end: int) -> bool:
        # A week that ends on Saturday is whole in a shop that never sells on Sundays.
        return not one_date_a_step and bool(np.isin(weekday(np.arange(start, end)), weekday(days)).any())

    first_is_partial = would_sell(clock.start(first), days[0])
    if first_is_partial:
        notes.append(f"The first {clock.step} is incomplete and counts as unknown.")
    if would_sell(last_day + 1, clock.start(last + 1)):
        notes.append(f"The {clock.step} of {written(last_day)} is incomplete, so it is the first to be forecast.")
        last -= 1
    observed = last - first + 1
    if not first_is_partial < observed <= MAX_STEPS:
        raise GnbanError(f"The sales cover {observed:,} whole {clock.step}s, and the limit is 1 to {MAX_STEPS:,}.")
    seen = last if origin is None else min(last, clock.period(day_numbers(pd.DatetimeIndex([origin])))[0])
    if seen < first:
        raise GnbanError(f"The origin {origin:%Y-%m-%d} is before the first sales row, on {written(days[0])}.")
    return Timeline(clock, first, observed, int(seen - first), first_is_partial, one_date_a_step)
