"""Scores that need no history. Arrays are [series, steps]; a NaN actual is skipped, and an undefined score is NaN."""

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

INTERVALS = {"50": (0.25, 0.75), "67": (0.165, 0.835), "95": (0.025, 0.975), "99": (0.005, 0.995)}


def ratio(top: ArrayLike, bottom: ArrayLike) -> np.ndarray:
    """NaN where there is nothing to divide by."""
    return np.divide(top, np.where(np.greater(bottom, 0), bottom, np.nan), dtype=np.float64)


def total(values: np.ndarray, axis: int | None = None) -> np.ndarray:
    return np.asarray(np.nansum(values, axis, dtype=np.float64))


def mean(values: np.ndarray, axis: int | None = None) -> np.ndarray:
    return ratio(total(values, axis), np.count_nonzero(~np.isnan(values), axis))


def weighted_mean(values: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Over the values that are defined."""
    return ratio(total(values * weights), total(weights[~np.isnan(values)]))


def bias(actual: np.ndarray, forecast: np.ndarray) -> np.ndarray:
    return 100 * ratio(total(forecast - actual), total(actual))


def ntae(actual: np.ndarray, forecast: np.ndarray) -> np.ndarray:
    return 100 * ratio(total(np.abs(forecast - actual)), total(actual))


def win_rate(actual: np.ndarray, forecast: np.ndarray, rival: np.ndarray) -> np.ndarray:
    wins = np.abs(forecast - actual) < np.abs(rival - actual)
    return 100 * ratio(np.count_nonzero(wins), np.count_nonzero(~np.isnan(actual)))


def series_errors(actual: np.ndarray, forecast: np.ndarray) -> pd.DataFrame:
    """MAE, RMSE and MAPE of each series. MAPE is over the steps with sales."""
    error = np.abs(forecast - actual)
    return pd.DataFrame(
        {"mae": mean(error, 1), "rmse": np.sqrt(mean(error**2, 1)), "mape": 100 * mean(ratio(error, actual), 1)}
    )


def coverage(actual: np.ndarray, quantiles: dict[float, np.ndarray], counted: np.ndarray) -> dict[str, np.ndarray]:
    """How many of the `counted` actuals lie in each central interval, ends included."""
    return {
        name: 100 * ratio(np.sum(counted & (quantiles[low] <= actual) & (actual <= quantiles[high])), counted.sum())
        for name, (low, high) in INTERVALS.items()
        if low in quantiles and high in quantiles
    }


def pinball(actual: np.ndarray, forecast: np.ndarray, quantile: float) -> np.ndarray:
    """Each series' mean loss at one quantile."""
    error = actual - forecast
    return mean(np.maximum(quantile * error, (quantile - 1) * error), 1)
