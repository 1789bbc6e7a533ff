"""What each series may sell on each step, as a quantile function."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from statistics import NormalDist
from typing import Self

import numpy as np

LEVELS = (0.0, 0.005, 0.025, 0.1, 0.2, 0.35, 0.5, 0.65, 0.8, 0.9, 0.95, 0.975, 0.995, 0.999, 1.0)
GAPS = np.diff(LEVELS).astype(np.float32)
MASSES = (np.pad(GAPS, (0, 1)) + np.pad(GAPS, (1, 0))) / 2  # each knot's weight in the mean

BLOCK = 4096  # cells at a time, so that they stay in the processor's cache
OUTERMOST = 0.0002  # how far from the levels 0 and 1 a normal tail is cut
TINY = np.float32(1e-6)


@dataclass(frozen=True)
class Distribution:
    """The quantile function runs straight from knot to knot.

    A series that is `whole` rounds its draws up or down at random, in the proportions that keep the mean.
    """

    knots: np.ndarray  # [series, horizon, LEVELS] float32, never negative and never falling
    whole: np.ndarray  # [series] whether it sells whole units

    @classmethod
    def through(cls, quantiles: Mapping[float, np.ndarray], mean: np.ndarray, whole: np.ndarray) -> Self:
        """For a model that has only quantiles: straight lines between them on the normal scale, scaled to its mean."""
        levels = sorted(quantiles)
        given, wanted = normal_quantiles(levels), normal_quantiles(np.clip(LEVELS, OUTERMOST, 1 - OUTERMOST))
        left = np.clip(np.searchsorted(given, wanted) - 1, 0, len(levels) - 2)
        share = (wanted - given[left]) / np.diff(given)[left]
        knots = np.empty((*mean.shape, len(LEVELS)), np.float32)
        for knot, (below, way) in enumerate(zip(left.tolist(), share.tolist(), strict=True)):
            knots[..., knot] = (1 - way) * quantiles[levels[below]] + way * quantiles[levels[below + 1]]
        np.maximum.accumulate(np.maximum(knots, TINY, out=knots), axis=-1, out=knots)
        knots *= (mean / (knots @ MASSES))[..., None]
        return cls(knots, whole)

    def select(self, series: np.ndarray) -> Self:
        return type(self)(self.knots[series], self.whole[series])

    def mean(self) -> np.ndarray:
        return self.knots @ MASSES

    def quantile(self, level: float) -> np.ndarray:
        return self.quantiles([level])[level]

    def quantiles(self, levels: Iterable[float]) -> dict[float, np.ndarray]:
        """[series, horizon] for each level: the least amount that is enough with at least that chance."""
        levels = list(levels)
        cells = self.knots.reshape(-1, len(LEVELS))
        values = knot_weights(np.array(levels)).T @ cells.T  # [levels, cells]
        whole = np.flatnonzero(np.repeat(self.whole, self.knots.shape[1]))
        for first in range(0, len(whole) if levels else 0, BLOCK):
            block = whole[first : first + BLOCK]
            values[:, block] = _rounded(np.ascontiguousarray(cells[block].T), values[:, block], levels)
        return {level: row.reshape(self.knots.shape[:2]) for level, row in zip(levels, values, strict=True)}


def knot_weights(levels: np.ndarray) -> np.ndarray:
    """[LEVELS, levels], so that `knots @ weights` is the quantile function at `levels`, before any rounding."""
    return np.array([np.interp(levels, LEVELS, knot) for knot in np.eye(len(LEVELS))], np.float32)


def _rounded(knots: np.ndarray, values: np.ndarray, levels: list[float]) -> np.ndarray:
    """The quantiles after random rounding. Each is one of the two whole numbers around its value before."""
    widths = np.maximum(np.diff(knots, axis=0), TINY)  # [segments, cells]
    floors = np.floor(values)  # [levels, cells]
    for floor, level in zip(floors, levels, strict=True):
        # A draw x ends above `floor` with the chance clip(x - floor, 0, 1). Average that over each segment.
        start = knots[:-1] - floor
        enters, leaves = np.clip(-start / widths, 0, 1), np.clip((1 - start) / widths, 0, 1)
        above = 1 - leaves + (leaves - enters) * (start + widths * (enters + leaves) / 2)
        floor += GAPS @ above > 1 - level + TINY
    return floors


def normal_quantiles(levels: Iterable[float]) -> np.ndarray:
    return np.array([NormalDist().inv_cdf(level) for level in levels])
