"""Days, weeks and months as consecutive numbers. A date here is a count of days since 1970."""

from dataclasses import dataclass
from typing import get_args

import numpy as np
import pandas as pd

from gnban_rdl.data.spec import Weekday
from gnban_rdl.data.step import Step

STEPS: tuple[Step, ...] = tuple(Step)


def weekday(days: np.ndarray) -> np.ndarray:
    return (days + 3) % 7  # 1970 began on a Thursday


def day_numbers(dates: pd.DatetimeIndex) -> np.ndarray:
    return dates.to_numpy().astype("datetime64[D]").astype(np.int64)


def written(day: int) -> str:
    return str(np.datetime64(int(day), "D"))


@dataclass(frozen=True)
class Clock:
    step: Step
    week_start: int = 0  # Monday is 0
    label: int = 0  # a step is dated this many days after its start; -1 is a month's last day

    def period(self, days: np.ndarray) -> np.ndarray:
        """The number of the step that each day falls in."""
        if self.step == "month":
            return days.astype("datetime64[D]").astype("datetime64[M]").astype(np.int64)
        return days if self.step == "day" else (days + 3 - self.week_start) // 7

    def start(self, period: int) -> int:
        """A step's first day."""
        if self.step == "month":
            return int(np.datetime64(int(period), "M").astype("datetime64[D]").astype(int))
        return int(period if self.step == "day" else period * 7 - 3 + self.week_start)

    def date(self, period: int) -> pd.Timestamp:
        return pd.Timestamp(written(self.start(period + (self.label < 0)) + self.label))


def own_step(days: np.ndarray) -> Step:
    """The step that sorted, distinct days keep by themselves."""
    gaps = np.diff(days)
    if len(gaps) and not (gaps % 7).any() and np.quantile(gaps, 0.5, method="lower") == 7:
        return "week"
    months = np.diff(Clock("month").period(days))
    if len(gaps) and gaps.min() >= 25 and months.min() == 1 and np.quantile(months, 0.5, method="lower") == 1:
        return "month"
    return "day"


def clock_for(days: np.ndarray, step: Step, week_start: Weekday | None = None) -> Clock:
    """A clock that dates the steps as sorted, distinct `days` do, where these are one a step."""
    if step == "week":
        start = get_args(Weekday).index(week_start) if week_start else None
        if len(own := np.unique(weekday(days))) > 1:
            return Clock(step, start or 0)
        return Clock(step, int(own[0])) if start is None else Clock(step, start, int(own[0] - start) % 7)
    month = Clock("month")
    at_month_ends = step == "month" and (month.period(days) != month.period(days + 1)).all()
    return Clock(step, label=-1 if at_month_ends else 0)
