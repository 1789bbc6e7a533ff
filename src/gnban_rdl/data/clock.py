"""Steps as consecutive numbers. A time here is a count of hours since 1970, on the wall clock."""

from dataclasses import dataclass
from typing import get_args

import numpy as np
import pandas as pd

from gnban_rdl.data.spec import Weekday
from gnban_rdl.data.step import DAYS_A_WEEK, HOURS_A_DAY, Step

HOURS_A_WEEK = DAYS_A_WEEK * HOURS_A_DAY
A_MONDAY = 4 * HOURS_A_DAY  # 1970 began on a Thursday
MIN_DAYS_A_MONTH = 25  # between dates that are each near a month's start or end


def hour_of_week(hours: np.ndarray) -> np.ndarray:
    """Counted from the start of Monday."""
    return (hours - A_MONDAY) % HOURS_A_WEEK


def weekday(hours: np.ndarray) -> np.ndarray:
    return hour_of_week(hours) // HOURS_A_DAY


def hour_numbers(dates: pd.DatetimeIndex | list[pd.Timestamp]) -> np.ndarray:
    return pd.DatetimeIndex(dates).to_numpy().astype("datetime64[h]").astype(np.int64)


def written(hour: int) -> str:
    """The date, with the time of day unless that is midnight."""
    return str(np.datetime64(int(hour), "h").astype("datetime64[m]")).replace("T", " ").removesuffix(" 00:00")


@dataclass(frozen=True)
class Clock:
    step: Step
    offset: int = 0  # where some step starts: in months since 1970 for months and quarters, and else in hours
    label: int = 0  # a step is dated this many days after its start; -1 is its last day

    def period(self, hours: np.ndarray) -> np.ndarray:
        """The number of the step that each time falls in."""
        return ((_months(hours) if self.step.months else hours) - self.offset) // self._length

    def start(self, period: int) -> int:
        """A step's first hour."""
        start = int(period) * self._length + self.offset
        return int(np.datetime64(start, "M").astype("datetime64[h]").astype(int)) if self.step.months else start

    def date(self, period: int) -> pd.Timestamp:
        return pd.Timestamp(written(self.start(period + (self.label < 0)) + self.label * HOURS_A_DAY))

    @property
    def _length(self) -> int:
        return self.step.months or round(self.step.days * HOURS_A_DAY)


def own_step(days: np.ndarray) -> Step:
    """The step that sorted, distinct days since 1970 keep by themselves. Most gaps must be one step long."""
    if len(days) < 2:
        return Step.DAY
    gaps, hours = np.diff(days), days.astype(np.int64) * HOURS_A_DAY
    fitting = [step for step in Step if step.weeks and _keeps(gaps, int(step.days))]
    if gaps.min() >= MIN_DAYS_A_MONTH:
        months = [step for step in Step if step.months and _keeps(np.diff(_months(hours)), step.months)]
        # February is four weeks long, but periods of four weeks do not keep to the ends of months.
        fitting = months + fitting if _end_months(hours) or _end_months(hours - HOURS_A_DAY) else fitting + months
    return fitting[0] if fitting else Step.DAY


def clock_for(hours: np.ndarray, step: Step, week_start: Weekday | None = None) -> Clock:
    """A clock that dates the steps as sorted, distinct `hours` do, where these are one a step."""
    if step.weeks:
        own = np.unique(weekday(hours))
        start = get_args(Weekday).index(week_start) if week_start else int(own[0]) if len(own) == 1 else 0
        into_week = int(weekday(hours[0]) - start) % DAYS_A_WEEK
        offset = (int(hours[0]) // HOURS_A_DAY - into_week) * HOURS_A_DAY
        return Clock(step, offset, into_week if len(own) == 1 else 0)
    if step.months:
        at_ends = _end_months(hours)
        # A financial year's quarters may begin in any month.
        own = np.unique((_months(hours) + at_ends) % step.months)
        one_a_step = len(own) == 1 and len(np.unique(_months(hours))) == len(hours)
        return Clock(step, int(own[0]) if one_a_step else 0, -1 if at_ends else 0)
    return Clock(step)


def _months(hours: np.ndarray) -> np.ndarray:
    return hours.astype("datetime64[h]").astype("datetime64[M]").astype(np.int64)


def _end_months(hours: np.ndarray) -> bool:
    return bool((_months(hours) != _months(hours + HOURS_A_DAY)).all())


def _keeps(gaps: np.ndarray, length: int) -> bool:
    return bool(gaps.min() > 0 and not (gaps % length).any() and np.quantile(gaps, 0.5, method="lower") == length)
