"""Joint paths: futures of all series at once, in which each series keeps its own distribution."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache, lru_cache
from statistics import NormalDist

import numpy as np

from gnban_rdl.data.panel import History
from gnban_rdl.forecasters.distribution import Distribution, knot_weights, normal_quantiles
from gnban_rdl.planning.dependence import Dependence, even_levels, kernels, label_hashes, tier_numbers

PATHS = 1000  # behind the quantiles of a sum
CACHED_BYTES = 2**27  # of shared shocks
DRAWS = 2**16  # the values of one random draw, which is a uint16
SCORE_LIMIT = 4  # scores are looked up in bins between minus and plus this, and the outer bins take the tails
BINS = 512
BINS_A_UNIT = BINS / (2 * SCORE_LIMIT)
JITTER = 1e-9  # keeps a shock that only lasts from being singular


@dataclass(frozen=True)
class Paths:
    """Nothing is stored: a series is drawn when it is asked for, from a seed that is made of `seed` and its ids.

    So it gets the same paths whichever series are drawn with it, and in whatever order.
    """

    history: History
    distribution: Distribution
    dependence: Dependence
    seed: int
    count: int = PATHS

    def draw(self, order: np.ndarray, steps: int | None = None) -> Iterator[np.ndarray]:
        """[steps, count] float32 for each series in `order`."""
        knots = self.distribution.knots[:, :steps]
        steps = knots.shape[1]
        shapes = kernels(steps, self.history.step)
        reach, own = self.dependence.tiers()
        own_roots = [_root(shares, shapes) for shares in own]
        shared_roots = [_root(shares, shapes) for shares in self.dependence.shared.values()]
        groups = [label_hashes(self.history.static[list(layer)]) for layer in self.dependence.shared]
        names, tiers = label_hashes(self.history.keys), tier_numbers(self.distribution.knots)
        middles = (BINS * np.arange(steps) + BINS // 2)[:, None].astype(np.float32)

        @lru_cache(max(len(groups), CACHED_BYTES // (steps * self.count * knots.itemsize)))
        def shock(layer: int, group: int) -> np.ndarray:
            return shared_roots[layer] @ _normals().take(self._draws(steps, layer + 1, group)[:, 0])

        for series in order.tolist():
            draws, tier = self._draws(steps, 0, names[series]), tiers[series]
            score = np.zeros((steps, self.count), np.float32)  # in bins
            for layer, group in enumerate(groups):
                score += shock(layer, group[series])
            score *= np.float32(reach[tier])
            score += own_roots[tier] @ _normals().take(draws[:, 0])
            np.clip(score, 1 - BINS // 2, BINS // 2 - 1, out=score)
            score += middles
            values = (knots[series] @ _bin_weights()).take(score.astype(np.intp))
            if self.distribution.whole[series]:
                values += np.multiply(draws[:, 1], np.float32(1 / DRAWS), dtype=np.float32)
                np.floor(values, out=values)
            yield values

    def quick_order(self) -> np.ndarray:
        """The series sorted by the finest layer, so that each of its shocks is drawn once."""
        finest = [(), *self.dependence.shared][-1]
        return np.argsort(label_hashes(self.history.static[list(finest)]), kind="stable")

    def _draws(self, steps: int, layer: int, name: int) -> np.ndarray:
        """[steps, 2, count] random uint16: one for the score, and one for the rounding."""
        size = steps * 2 * self.count
        bits = np.random.SFC64([self.seed, layer, int(name)]).random_raw(-(-size // 4))
        return bits.view(np.uint16)[:size].reshape(steps, 2, self.count)


def _root(shares: np.ndarray, shapes: np.ndarray) -> np.ndarray:
    """Turns independent normal draws into a shock with these shares, in bins."""
    covariance = np.tensordot(shares, shapes, 1) + JITTER * np.eye(shapes.shape[1])
    return (BINS_A_UNIT * np.linalg.cholesky(covariance)).astype(np.float32)


@cache
def _normals() -> np.ndarray:
    """A lookup is several times faster than numpy's own normal draws."""
    return normal_quantiles(even_levels(DRAWS).tolist()).astype(np.float32)


@cache
def _bin_weights() -> np.ndarray:
    """[LEVELS, BINS], so that `knots @ weights` is the mean of the sales in each bin of the score."""
    edges = np.array([NormalDist().cdf(edge / BINS_A_UNIT) for edge in range(-BINS // 2, BINS // 2 + 1)])
    return knot_weights((edges[:-1] + edges[1:]) / 2)
