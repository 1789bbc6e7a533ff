"""Where each step stands in the week, the month and the year, and which step matches it a year before."""

import numpy as np
import pandas as pd
from dateutil.easter import easter

from gnban_rdl.data.step import Step

EASTER_REACH = 10  # days either side that move with it
EASTER_SPANS = ((-14, -8), (-7, -1), (0, 6), (7, 13))

# The columns of the table.
WEEK, MONTH, ANNUAL, EASTER = slice(0, 6), slice(6, 12), slice(12, 16), slice(16, 20)
DRIFT, WEEKDAY_LAG, DATE_LAG = slice(20, 24), 24, 25


def season_table(dates: pd.DatetimeIndex, step: Step) -> np.ndarray:
    """Waves of the week, month and year, flags around Easter, the month's drift since last year, and two lags to it."""
    easters = {year: pd.Timestamp(easter(year)) for year in range(dates[0].year - 1, dates[-1].year + 1)}
    from_easter, from_last_easter = (
        (dates - pd.DatetimeIndex((dates.year - back).map(easters))).days.to_numpy() for back in (0, 1)
    )
    # The same weekday a year before; near Easter the same distance from it, and never last Easter for a plain day.
    stray = from_last_easter - 364
    weekday_lag = 364 + np.where(abs(stray) <= EASTER_REACH, np.where(stray > 0, -14, 14), 0)
    weekday_lag = np.where(abs(from_easter) <= EASTER_REACH, from_last_easter - from_easter, weekday_lag)
    date_lag = (dates - (dates - pd.DateOffset(years=1))).days.to_numpy()
    lags = np.round(np.column_stack([weekday_lag, date_lag]) / step.days)
    drift = _month_waves(dates, 2) - _month_waves(dates - pd.to_timedelta(weekday_lag, "D"), 2)
    finer_than_months = not step.months
    return np.column_stack(
        [
            _waves(dates.day_of_week / 7, 3) * (step is Step.DAY),
            _month_waves(dates, 3) * finer_than_months,
            _waves(dates.day_of_year / 365.25, 2),
            *((first <= from_easter) & (from_easter <= last) & finer_than_months for first, last in EASTER_SPANS),
            (3 * drift).clip(-2, 2) * finer_than_months,
            lags if finer_than_months else np.full_like(lags, 12),
        ]
    ).astype(np.float32)


def _month_waves(dates: pd.DatetimeIndex, harmonics: int) -> np.ndarray:
    return _waves((dates.day - 1) / dates.days_in_month, harmonics)


def _waves(phase: pd.Index, harmonics: int) -> np.ndarray:
    angle = 2 * np.pi * np.outer(phase, np.arange(1, harmonics + 1))
    return np.column_stack([np.sin(angle), np.cos(angle)])
