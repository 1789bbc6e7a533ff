"""The sales table's calendar: its step, its first step and how many steps were observed."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from gnban_rdl.data.clock import Clock, clock_for, hour_numbers, hour_of_week, own_step, weekday, written
from gnban_rdl.data.parsing.dates import as_hours
from gnban_rdl.data.parsing.rows import Rows, listed
from gnban_rdl.data.pooling import pooled
from gnban_rdl.data.spec import TaskSpec, max_horizon
from gnban_rdl.data.step import DAYS_A_WEEK, HOURS_A_DAY, Step
from gnban_rdl.errors import GnbanError

MAX_GAP_DAYS = {"zero": 366, "unknown": 3_660}
LONG_GAP_DAYS = 62
MAX_STEPS = 20_000
MAX_HOURS = 200_000
YEARS = (1900, 2199)
MIN_WEEKLY_REPEATS = 12  # rows that fall on their series' own weekday, before that is taken for a rhythm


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
        step = self.clock.step
        return step.calendar(self.clock.date(self.first), self.observed + max_horizon(step))

    def steps(self, hours: np.ndarray) -> np.ndarray:
        return self.clock.period(hours) - self.first


def pop_times(rows: Rows, name: str, spec: TaskSpec) -> tuple[pd.Categorical, np.ndarray]:
    """Take the time column out of `rows`, with the hour of each distinct value: midnight, unless steps are hours."""
    column = rows.pop(name)
    if empty := pooled((rows.table, name, "empty"), int((column.codes < 0).sum())):
        raise GnbanError(f"{rows.where(name)} is empty in {empty:,} of its rows: is there a row of totals or notes?")
    if not len(column):
        return column, np.empty(0, np.int64)
    spelt = pooled((rows.table, name, "dates"), column.categories, pd.Index.union)
    hours = as_hours(spelt, spec, rows.where(name)).astype(np.int64)[spelt.get_indexer(column.categories)]
    return column, hours if spec.step == Step.HOUR else hours - hours % HOURS_A_DAY


def weekly_by_series(series: np.ndarray, time: pd.Categorical, hours: np.ndarray) -> bool:
    """Whether each series keeps to one weekday, as where stores end their weeks on different days."""
    count = int(series.max()) + 1
    if not count + MIN_WEEKLY_REPEATS <= len(series) <= count * (np.ptp(hours) / HOURS_A_DAY / DAYS_A_WEEK + 1):
        return False
    day, own = weekday(hours).astype(np.int8)[time.codes], np.empty(count, np.int8)
    own[series] = day
    if (own[series] != day).any() or len(np.unique(own)) == 1:
        return False
    return len(np.unique(series.astype(np.int64) * len(hours) + time.codes)) >= count + MIN_WEEKLY_REPEATS


def sales_clock(spec: TaskSpec, hours: np.ndarray, where: str, weekly: bool) -> Clock:
    """The clock of sorted, distinct `hours`, which are checked for mistyped years."""
    gaps = np.diff(hours) / HOURS_A_DAY
    if len(gaps) and gaps.max() > MAX_GAP_DAYS[spec.missing]:
        before, after = map(written, hours[gaps.argmax() :][:2])
        raise GnbanError(
            f"{where} jumps from {before} to {after}, and the limit is {MAX_GAP_DAYS[spec.missing]:,} days: "
            "is a year mistyped?"
        )
    for hour in hours[[0, -1]]:
        if not YEARS[0] <= int(written(hour - hour % HOURS_A_DAY)[:-6]) <= YEARS[1]:
            raise GnbanError(f"{where} holds {written(hour)}, and the limit is the years {YEARS[0]} to {YEARS[1]}.")
    if spec.step == Step.HOUR and len(gaps) and not (hours % HOURS_A_DAY).any():
        raise GnbanError(f"{where} holds dates without a time of day, so `step` cannot be hour.")
    if weekly and not (spec.step and (spec.week_start or not spec.step.weeks)):
        raise GnbanError(
            f"{where} is weekly, but its series are dated on different weekdays: set `step` to week, and `week_start` "
            "so that the dates of one week fall together."
        )
    step = spec.step or own_step(hours // HOURS_A_DAY)
    if not spec.step and step == Step.DAY and len(gaps) > 2 and np.median(gaps) >= DAYS_A_WEEK - 1:
        raise GnbanError(f"{where} keeps no regular rhythm: set `step` to one of {listed(Step)}.")
    return clock_for(hours, step, spec.week_start)


def make_timeline(
    clock: Clock, hours: np.ndarray, last_hour: int, origin: pd.Timestamp | None, weekly: bool, notes: list[str]
) -> Timeline:
    """`hours` are sorted and distinct, and `last_hour` is the last with a target."""
    step = clock.step
    first, last = clock.period(np.array([hours[0], last_hour])).tolist()
    one_date_a_step = bool(weekly and step.weeks) or len(np.unique(clock.period(hours))) == len(hours)

    gaps = np.diff(hours)
    if len(gaps) and gaps.max() > max(LONG_GAP_DAYS, 2 * step.days) * HOURS_A_DAY:
        notes.append("No series has a row between {} and {}.".format(*map(written, hours[gaps.argmax() :][:2])))

    def would_sell(start: int, end: int) -> bool:
        """Whether the table would have dates from `start` to before `end`, had it covered them."""
        if one_date_a_step:
            return False
        between = np.arange(start, end)
        if (own := own_step(hours // HOURS_A_DAY)).months:  # months that are summed to quarters
            return not np.isin(Clock(own).period(between), Clock(own).period(hours)).all()
        # A week that ends on Saturday is whole in a shop that never sells on Sundays.
        return bool(np.isin(hour_of_week(between), hour_of_week(hours)).any())

    first_is_partial = would_sell(clock.start(first), hours[0])
    if first_is_partial:
        notes.append(f"The first {step.noun} is incomplete and counts as unknown.")
    if would_sell(last_hour + 1, clock.start(last + 1)):
        notes.append(f"The {step.noun} of {written(last_hour)} is incomplete, so it is the first to be forecast.")
        last -= 1
    observed, limit = last - first + 1, MAX_HOURS if step == Step.HOUR else MAX_STEPS
    if not first_is_partial < observed <= limit:
        raise GnbanError(f"The sales cover {observed:,} whole {step.plural}, and the limit is 1 to {limit:,}.")
    seen = last if origin is None else min(last, clock.period(hour_numbers([origin]))[0])
    if origin is not None and seen < first:
        raise GnbanError(f"The origin {step.written(origin)} is before the first sales row, on {written(hours[0])}.")
    return Timeline(clock, first, observed, int(seen - first), first_is_partial, one_date_a_step)
