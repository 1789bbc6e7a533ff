"""The ways in which a day comes round each year. Each gives every day a name, and "" to days that it does not know."""

import numpy as np
import pandas as pd
from dateutil.easter import EASTER_ORTHODOX, EASTER_WESTERN, easter

from gnban_rdl.data.step import DAYS_A_WEEK

FIXED_HOLIDAYS = ("01-01", "05-01", "12-25", "12-26")
# Good Friday, Easter Sunday and Monday, Ascension, Whit Sunday and Monday, Corpus Christi.
DAYS_AFTER_EASTER = (-2, 0, 1, 39, 49, 50, 60)


def holidays_of(days: pd.DatetimeIndex, country: str) -> list[np.ndarray]:
    """The days on which many shops close, so that one closure is good evidence of the next."""
    dates = _by_date(days)
    common = [np.where(np.isin(dates, FIXED_HOLIDAYS), dates, ""), _by_easter(days, EASTER_WESTERN)]
    return [*common, _by_name(days, country)] if country else common


def anniversaries(days: pd.DatetimeIndex) -> list[np.ndarray]:
    """The Orthodox Easter, the date, the fourth Thursday of November and the last Monday of May, and their like."""
    weekdays = days.month * DAYS_A_WEEK + days.day_of_week
    nth = np.array([f"{weekday} {n}" for weekday, n in zip(weekdays, (days.day - 1) // DAYS_A_WEEK, strict=True)])
    last = np.where(days.days_in_month - days.day < DAYS_A_WEEK, weekdays.astype(str), "")
    return [_by_easter(days, EASTER_ORTHODOX), _by_date(days), nth, last]


def _by_date(days: pd.DatetimeIndex) -> np.ndarray:
    return days.strftime("%m-%d").to_numpy(str)


def _by_easter(days: pd.DatetimeIndex, method: int) -> np.ndarray:
    years, year = np.unique(days.year, return_inverse=True)
    sundays = pd.DatetimeIndex([easter(int(each), method) for each in years])  # type: ignore[arg-type]
    after = (days - sundays[year]).days
    return np.where(after.isin(DAYS_AFTER_EASTER), after.astype(str), "")


def _by_name(days: pd.DatetimeIndex, code: str) -> np.ndarray:
    import holidays

    country, _, region = code.partition("-")
    calendar = holidays.country_holidays(country, region or None, years=days.year.unique().tolist(), observed=False)
    names = pd.Series([calendar.get(day, "") for day in days.date])
    # The days of a holiday that lasts for several are told apart.
    nth = names.groupby([names, days.year.to_numpy()]).cumcount().astype(str)
    return (names + nth).where(names != "", "").to_numpy(str)
