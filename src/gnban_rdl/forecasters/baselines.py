"""Forecasts that need no training. Every score is shown beside theirs. They pass over closed steps."""

from typing import Any, Self

import numpy as np

from gnban_rdl.data.panel import History
from gnban_rdl.forecasters.protocol import QUANTILES, Options, Prediction
from gnban_rdl.scoring.errors import mean, ratio

MEAN_DAYS = 28
MEAN_MONTHS = 3
GROWTH_DAYS = 42
MIN_GROWTH_STEPS = 2
CYCLES_BACK = 4  # how far to look for a step that is unknown in the last cycle


class Naive:
    """The last known value. The other baselines fall back on it where they lack the history that they need."""

    def __init__(self, options: Options) -> None:
        self.options = options

    def fit(self, history: History) -> None:
        """There is nothing to learn."""

    def predict(self, history: History, quantiles: tuple[float, ...] = QUANTILES, explain: bool = False) -> Prediction:
        rule = np.broadcast_to(self.rule(history), (len(history), history.horizon))
        return Prediction(np.where(np.isnan(rule), _last_known(history)[:, None], rule).astype(np.float32))

    def rule(self, history: History) -> np.ndarray:
        """[series, horizon] or [series, 1], NaN where the rule has no answer."""
        return _last(history, 1)

    def state(self) -> tuple[dict[str, Any], dict[str, np.ndarray]]:
        return {}, {}

    @classmethod
    def restore(cls, options: Options, description: dict[str, Any], arrays: dict[str, np.ndarray]) -> Self:
        return cls(options)


class SeasonalNaive(Naive):
    """The last week of hourly or daily data, or the last year of other data, repeated."""

    def rule(self, history: History) -> np.ndarray:
        return _repeated(history, history.step.cycle)


class Mean(Naive):
    """The mean of the last four weeks, or of the last three months of monthly data."""

    def rule(self, history: History) -> np.ndarray:
        step = history.step
        steps = MEAN_MONTHS // step.months if step.months else step.within(MEAN_DAYS)
        return mean(_last(history, steps), 1)[:, None]


class LastYear(Naive):
    """The same step last year, times the ratio of the last six weeks to the same weeks last year."""

    def rule(self, history: History) -> np.ndarray:
        year, steps = history.step.year, max(history.step.within(GROWTH_DAYS), MIN_GROWTH_STEPS)
        ratios = ratio(_last(history, steps), _ago(history, year + np.arange(steps, 0, -1)))
        growth = np.exp(mean(np.log(np.where(ratios > 0, ratios, np.nan)), 1))  # a geometric mean, without zeros
        return _repeated(history, year) * growth[:, None]


def _ago(history: History, lags: np.ndarray, series: np.ndarray | slice = slice(None)) -> np.ndarray:
    """The sales so many steps before the first of the horizon; NaN where closed, and before the data begins."""
    steps = (history.observed - lags).clip(0)
    unknown = lags > history.observed
    if history.closed is not None:
        unknown = unknown | history.closed[series][:, steps]
    return np.where(unknown, np.float32("nan"), history.target[series][:, steps])


def _last(history: History, steps: int, series: np.ndarray | slice = slice(None)) -> np.ndarray:
    return _ago(history, np.arange(steps, 0, -1), series)


def _repeated(history: History, period: int) -> np.ndarray:
    ahead = np.arange(min(history.horizon, period))
    latest = _newest(_ago(history, period * np.arange(CYCLES_BACK, 0, -1)[:, None] - ahead))
    return latest[:, np.arange(history.horizon) % period]


def _last_known(history: History) -> np.ndarray:
    """Zero for a series with no known value."""
    last = _last(history, 1)[:, 0]
    stale = np.flatnonzero(np.isnan(last))
    last[stale] = _newest(_last(history, history.observed, stale))
    return np.nan_to_num(last)


def _newest(values: np.ndarray) -> np.ndarray:
    """Along axis 1, the last value that is known."""
    newest_first = values[:, ::-1]
    return np.take_along_axis(newest_first, np.argmax(~np.isnan(newest_first), axis=1, keepdims=True), axis=1)[:, 0]
