"""What each series may sell on each step, as a quantile function."""

from dataclasses import dataclass

import numpy as np

LEVELS = (0.0, 0.005, 0.025, 0.1, 0.2, 0.35, 0.5, 0.65, 0.8, 0.9, 0.95, 0.975, 0.995, 0.999, 1.0)


def _masses() -> np.ndarray:
    gaps = np.diff(LEVELS)
    return ((np.append(gaps, 0) + np.append(0, gaps)) / 2).astype(np.float32)


MASSES = _masses()  # each knot's weight in the mean


@dataclass(frozen=True)
class Distribution:
    """The quantile function runs straight from knot to knot.

    A series that is `whole` rounds its draws up or down at random, in the proportions that keep the mean.
    """

    knots: np.ndarray  # [series, horizon, LEVELS] float32, never negative and never falling
    whole: np.ndarray  # [series] whether it sells whole units

    def mean(self) -> np.ndarray:
        return self.knots @ MASSES

    def quantile(self, level: float) -> np.ndarray:
        weights = [np.interp(level, LEVELS, row) for row in np.eye(len(LEVELS))]
        return self.knots @ np.array(weights, np.float32)
