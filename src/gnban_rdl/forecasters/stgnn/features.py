"""The paper's features. Those of a step hold only what was known one step earlier."""

import math

import numpy as np
import pandas as pd

from gnban_rdl.data.panel import LABEL_SEPARATOR, Column, History

LAGS = (1, 2, 3, 7, 14, 28, 52)
MEAN_WINDOWS = (3, 4, 8, 12, 52)
DEVIATION_WINDOWS = (3, 4, 8, 52)
NOVEMBER, THURSDAY, FOURTH_WEEK = 11, 3, range(22, 29)  # Thanksgiving
CHRISTMAS = (12, 25)
EWMA_SPANS = (3, 7, 14)
IN_UNITS = ("lag_", "mean_", "deviation_", "ewma_")  # how the names of the features in the target's units begin
MAX_LABELS = 32  # of one categorical column; the most frequent are kept

Vocabulary = dict[str, list[str]]


def features(history: History, labels: Vocabulary) -> dict[str, np.ndarray]:
    """Each is float32 [series, observed + 1]: the last step is the one to forecast."""
    dates = history.dates[: history.observed + 1]
    named = sales_features(history.target) | calendar_features(dates) | column_features(history, labels)
    named |= holiday_features(history, dates)
    shape = (len(history), len(dates))
    return {name: np.broadcast_to(np.nan_to_num(values).astype(np.float32), shape) for name, values in named.items()}


def carried_forward(values: np.ndarray) -> np.ndarray:
    """[series, steps] with each gap filled by the value before it. Filling backward, as the paper does, would leak."""
    latest = np.where(np.isnan(values), 0, np.arange(values.shape[1]))
    return np.take_along_axis(values, np.maximum.accumulate(latest, axis=1), axis=1)


def last_known(values: np.ndarray) -> np.ndarray:
    """[series, steps + 1] the latest value before each step."""
    return np.pad(carried_forward(values), ((0, 0), (1, 0)), constant_values=np.nan)


def sales_features(target: np.ndarray) -> dict[str, np.ndarray]:
    before = pd.DataFrame(last_known(target).T, dtype=float)  # [steps, series]
    # A lag that reaches past a series' start takes its first value, from the step on which that is known.
    first = before.where(before.shift().isna()).ffill()
    tables = {f"lag_{lag}": before.shift(lag - 1).fillna(first) for lag in LAGS}
    tables |= {f"mean_{window}": before.rolling(window, min_periods=1).mean() for window in MEAN_WINDOWS}
    tables |= {f"deviation_{window}": before.rolling(window, min_periods=2).std() for window in DEVIATION_WINDOWS}
    tables |= {f"ewma_{span}": before.ewm(span=span, adjust=False).mean() for span in EWMA_SPANS}
    # The paper takes the log of the current week's sales, which is the target itself.
    return {name: table.to_numpy().T for name, table in tables.items()} | {"log_sales": np.log1p(before.to_numpy().T)}


def calendar_features(dates: pd.DatetimeIndex) -> dict[str, np.ndarray]:
    month, week = dates.month.to_numpy(), dates.isocalendar().week.to_numpy(int)
    named = {"year": dates.year.to_numpy(), "month": month, "week": week, "weekday": dates.day_of_week.to_numpy()}
    for name, angle in {"month": 2 * np.pi * month / 12, "week": 2 * np.pi * week / 52}.items():
        named |= {f"{name}_sin": np.sin(angle), f"{name}_cos": np.cos(angle)}
    return named


def holiday_features(history: History, dates: pd.DatetimeIndex) -> dict[str, np.ndarray]:
    """Thanksgiving and Christmas are major. Others that a known column named like "holiday" flags are minor."""
    step = history.step
    if step.months:
        major = np.asarray((dates.month - 1) // step.months >= (NOVEMBER - 1) // step.months)
    else:
        days = [dates - pd.Timedelta(days=back) for back in range(math.ceil(step.days))]
        thanksgiving = [
            (day.month == NOVEMBER) & (day.day_of_week == THURSDAY) & day.day.isin(FOURTH_WEEK) for day in days
        ]
        christmas = [(day.month == CHRISTMAS[0]) & (day.day == CHRISTMAS[1]) for day in days]
        major = np.any(thanksgiving + christmas, axis=0)
    flagged = np.zeros((len(history), len(dates)), bool)
    for column in history.columns:
        if column.known and column.kind == "numerical" and "holiday" in column.name.lower():
            flagged |= column.dense(slice(len(dates))) > 0
    return {"major_holiday": major, "minor_holiday": flagged & ~major}


def column_features(history: History, labels: Vocabulary) -> dict[str, np.ndarray]:
    """A known column gives its value on the step itself, a past-only one its value on the step before."""
    named = {}
    for column in history.columns:
        values = column.dense(slice(history.observed + 1))
        if column.kind == "numerical":
            parts = {f"column:{column.name}": values}
        else:
            # No label in a known column means no event; in a past-only one it may be a step yet to come.
            blank = np.isnan(values) & (not column.known)
            parts = {
                f"column:{column.name}={label}": np.where(blank, np.nan, np.isin(values, codes(column, label)))
                for label in labels.get(column.name, [])
            }
        for name, part in parts.items():
            named[name] = carried_forward(part) if column.known else last_known(part[:, :-1])
    return named


def members(column: Column, label: str) -> list[str]:
    return label.split(LABEL_SEPARATOR) if column.kind == "multicategorical" else [label]


def codes(column: Column, member: str) -> list[int]:
    return [code for code, label in enumerate(column.labels) if member in members(column, label)]


def vocabulary(history: History) -> Vocabulary:
    """The labels of each categorical column that occur up to the origin."""
    found = {}
    for column in history.columns:
        if column.kind != "numerical":
            counts = pd.Series(column.dense(slice(history.observed)).ravel()).value_counts()
            rows = [(member, n) for code, n in counts.items() for member in members(column, column.labels[int(code)])]
            totals = pd.DataFrame(rows, columns=["member", "n"]).groupby("member")["n"].sum()
            found[column.name] = totals.sort_values(ascending=False, kind="stable").index[:MAX_LABELS].tolist()
    return found
