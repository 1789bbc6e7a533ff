"""Every score of a forecast, with the work on the history done once for all the models that are compared."""

from collections.abc import Sequence
from datetime import date
from typing import Any

import numpy as np
import pandas as pd

from gnban_rdl.data.panel import Panel
from gnban_rdl.forecasters.protocol import QUANTILES, Prediction
from gnban_rdl.planning.paths import Paths
from gnban_rdl.scoring import errors
from gnban_rdl.scoring.hierarchy import Hierarchy
from gnban_rdl.scoring.wspl import wspl

BLOCK = 512  # series at a time


class Scorer:
    """`actual` and `persistence` are [series, steps]: one horizon after `history`, or several end to end."""

    def __init__(
        self,
        history: Panel,
        actual: np.ndarray,
        persistence: np.ndarray | None,
        start: date | None = None,
        levels: Sequence[Sequence[str]] = (),
        price: str | None = None,
    ) -> None:
        self.actual, self.persistence, self.horizon = actual, persistence, history.horizon
        first = int(history.dates.searchsorted(pd.Timestamp(start))) if start else 0
        recorded = history.recorded
        blocks = [_scales(recorded[row : row + BLOCK], first) for row in range(0, len(history), BLOCK)]
        self.squared_scale, self.absolute_scale, self.volume = np.concatenate(blocks, axis=1)
        self.official = bool(levels)
        self.hierarchy = Hierarchy(history, levels or _id_levels(list(history.keys)), price)

    def scores(self, prediction: Prediction, paths: Paths | None = None) -> dict[str, Any]:
        """As JSON, with None for a score that is undefined."""
        actual, forecast, quantiles = self.actual, prediction.mean, prediction.quantiles
        rmsse = self._rmsse(actual, forecast)
        mape = errors.series_errors(actual, forecast)["mape"].dropna()
        levels = self.hierarchy.scores(actual, forecast)
        losses = wspl(self.hierarchy, actual, paths) if paths and self.official else []
        for level, loss in zip(levels, losses, strict=False):
            level["wspl"] = loss
        return _plain(
            {
                "wrmsse_vol": errors.weighted_mean(rmsse, self.volume),
                "wrmsse_uw": errors.mean(rmsse),
                "wrmsse_m5": np.array([level["wrmsse"] for level in levels]).mean() if self.official else None,
                "wspl_m5": np.mean(losses) if losses else None,
                "bias": errors.bias(actual, forecast),
                "ntae": errors.ntae(actual, forecast),
                "win_rate": None if self.persistence is None else errors.win_rate(actual, forecast, self.persistence),
                "mape_p90": mape.quantile(0.9),
                "mape_variance": mape.var(ddof=0),
                "pinball": self._pinball(quantiles) if quantiles.keys() >= set(QUANTILES) else None,
                "coverage": errors.coverage(actual, quantiles, ~np.isnan(actual)),
                "coverage_selling": errors.coverage(actual, quantiles, actual > 0),
                "undefined": {"rmsse": np.isnan(rmsse).sum(), "mape": len(actual) - len(mape)},
                "by_step": [self._at_step(forecast, step) for step in range(self.horizon)],
                "by_level": levels,
            }
        )

    def _rmsse(self, actual: np.ndarray, forecast: np.ndarray) -> np.ndarray:
        return np.sqrt(errors.ratio(errors.mean((forecast - actual) ** 2, 1), self.squared_scale))

    def _pinball(self, quantiles: dict[float, np.ndarray]) -> np.ndarray:
        loss = np.mean([errors.pinball(self.actual, quantiles[q], q) for q in QUANTILES], axis=0)
        return errors.weighted_mean(errors.ratio(loss, self.absolute_scale), self.volume)

    def _at_step(self, forecast: np.ndarray, step: int) -> dict[str, Any]:
        actual, forecast = (values[:, step :: self.horizon].copy() for values in (self.actual, forecast))
        return {
            "step": step + 1,
            "ntae": errors.ntae(actual, forecast),
            "bias": errors.bias(actual, forecast),
            "wrmsse_vol": errors.weighted_mean(self._rmsse(actual, forecast), self.volume),
        }


def _scales(target: np.ndarray, first: int) -> np.ndarray:
    """[3, series]: mean squared change, mean absolute change and volume, from step `first` on.

    Steps before a series' first row count as zeros; later unknown steps are skipped.
    """
    first_row = np.argmax(~np.isnan(target), axis=1)
    sales = np.where(np.arange(first, target.shape[1]) < first_row[:, None], 0, target[:, first:])
    change = np.abs(np.diff(sales, axis=1))
    return np.stack([errors.mean(change**2, 1), errors.mean(change, 1), errors.total(sales, 1)])


def _id_levels(ids: list[str]) -> list[list[str]]:
    """The total, each id column, and the series themselves."""
    return [[], *([name] for name in ids), *([ids] if len(ids) > 1 else [])]


def _plain(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _plain(item) for key, item in value.items()}
    if isinstance(value, list):
        return [_plain(item) for item in value]
    if isinstance(value, np.ndarray | np.generic):
        value = value.item()
    return None if pd.isna(value) else value
