"""The steps of a horizon, cut into weeks, months or runs of equal length."""

from itertools import pairwise
from typing import get_args

import numpy as np
import pandas as pd

from gnban_rdl.data.spec import Weekday
from gnban_rdl.data.step import DAYS_A_MONTH, DAYS_A_WEEK, Step
from gnban_rdl.errors import GnbanError

# Each calendar period's length in days, and pandas' name for it.
CALENDAR = {
    "day": (1, "D"),
    "week": (DAYS_A_WEEK, "W"),
    "month": (DAYS_A_MONTH, "M"),
    "quarter": (3 * DAYS_A_MONTH, "Q"),
}


def checked_period(per: str | int, step: Step) -> str | int:
    """`per` as a number of steps, a calendar period's name or "horizon"."""
    name = str(per).strip().lower()
    if name.isdecimal() and int(name) > 0:
        return int(name)
    if name != "horizon" and name not in CALENDAR:
        raise GnbanError(f"Cannot sum per {per!r}: give {', '.join(CALENDAR)}, horizon or a number of {step.plural}.")
    if name in CALENDAR and CALENDAR[name][0] < step.days:
        raise GnbanError(f"Cannot sum per {name}: the forecast is by {step.noun}, which is longer.")
    return name


def periods(dates: pd.DatetimeIndex, per: str | int, week_start: Weekday | None = None) -> list[slice]:
    """A step belongs to the calendar period of its date, so the first and the last period may be incomplete."""
    if isinstance(per, int):
        numbers = np.arange(len(dates)) // min(per, len(dates))
    elif per == "horizon":
        numbers = np.zeros(len(dates), int)
    else:
        late = get_args(Weekday).index(week_start) if per == "week" and week_start else 0
        numbers = pd.factorize((dates - pd.Timedelta(days=late)).to_period(CALENDAR[per][1]))[0]
    starts = np.unique(numbers, return_index=True)[1].tolist()
    return [slice(*ends) for ends in pairwise([*starts, len(dates)])]


def single_steps(count: int) -> list[slice]:
    return [slice(step, step + 1) for step in range(count)]
