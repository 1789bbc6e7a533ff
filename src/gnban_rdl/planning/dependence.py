"""How the errors of a forecast move together, over time and across series.

Each step of each series has a hidden standard normal score, which picks its place in its own distribution. The score
is a sum of shocks: one for each layer (the total, the store, the item and so on) and one of the series' own. A shock
has a lasting, a fading and a passing part.
"""

from dataclasses import dataclass
from functools import cache

import numpy as np
import pandas as pd

from gnban_rdl.data.step import Step
from gnban_rdl.forecasters.distribution import MASSES, knot_weights, normal_quantiles

Layer = tuple[str, ...]  # the static columns whose values share a shock; none is the total

MOST_LAYERS = 6  # besides the total
FADING_DAYS = 7  # after which a fading shock has about a third left
FADING_STEPS = (3, 12)  # its limits in steps
# The part of a shared shock that reaches a series, from sparse sellers, whose sales are mostly chance, to steady ones.
REACH = np.array([0.4, 0.6, 0.8, 0.9, 1.0])
STEADINESS = (0.15, 0.4, 0.65, 0.85)  # the borders between those tiers, as mean² / (mean² + variance)
SLOPE_LEVELS = 4000  # that a slope is averaged over
MOST_SHARED = 0.98  # of a score's variance; the rest is the series' own, and passing


@dataclass(frozen=True)
class Dependence:
    """Shares of a score's variance, each as (lasting, fading, passing)."""

    shared: dict[Layer, np.ndarray]  # for a series that the shocks reach in full
    serial: np.ndarray  # [tiers, 2] lasting and fading, within one series and with its shared shocks counted in

    def tiers(self) -> tuple[np.ndarray, np.ndarray]:
        """For each tier, the factor on the shared shocks and the shares of its own, for a variance of 1."""
        shared = np.sum([np.zeros(3), *self.shared.values()], axis=0)
        reached = REACH**2 / np.maximum(REACH**2 * shared.sum() / MOST_SHARED, 1)
        room = np.maximum(MOST_SHARED - reached * shared.sum(), 0)
        # Errors that are larger than the model expects ask for more than there is. What lasts widens a sum most.
        lasting = np.clip(self.serial[:, 0] - reached * shared[0], 0, room)
        fading = np.clip(self.serial[:, 1] - reached * shared[1], 0, room - lasting)
        passing = 1 - reached * shared.sum() - lasting - fading
        return np.sqrt(reached), np.column_stack([lasting, fading, passing])


def kernels(steps: int, step: Step) -> np.ndarray:
    """[3, steps, steps] the correlation between steps of a lasting, a fading and a passing shock."""
    apart = np.abs(np.subtract.outer(np.arange(steps), np.arange(steps)))
    fading = np.exp(-apart / np.clip(step.within(FADING_DAYS), *FADING_STEPS))
    return np.stack([np.ones_like(fading), fading, np.eye(steps)])


def layers(static: pd.DataFrame) -> list[Layer]:
    """The total and the columns of labels that split the series into groups, from the coarsest to the finest."""
    splits: dict[bytes, tuple[int, str]] = {}
    for name in static.select_dtypes(exclude="floating"):
        codes, labels = pd.factorize(static[name], use_na_sentinel=False)
        if 1 < len(labels) < len(static):
            splits.setdefault(codes.tobytes(), (len(labels), name))  # the ids come first, and win over their aliases
    names = [name for _, name in sorted(list(splits.values())[:MOST_LAYERS])]
    return [(), *((name,) for name in names)] if len(static) > 1 else []


def label_hashes(labels: pd.DataFrame) -> np.ndarray:
    """A number for each row that depends on its labels alone, not on its place or on the other rows."""
    if labels.columns.empty:
        return np.zeros(len(labels), np.uint64)
    return pd.util.hash_pandas_object(labels.astype(str), index=False).to_numpy()


def slopes(knots: np.ndarray) -> np.ndarray:
    """[series, steps] the units that a step's sales rise by, on average, for each unit of its score."""
    return knots @ _slope_weights()


def tier_numbers(knots: np.ndarray) -> np.ndarray:
    """[series] each one's place in REACH."""
    signal, noise = (np.square(values).sum(1, dtype=np.float64) for values in (knots @ MASSES, slopes(knots)))
    return np.searchsorted(STEADINESS, signal / np.maximum(signal + noise, np.finfo(float).tiny))


def even_levels(count: int) -> np.ndarray:
    """The middles of `count` equal parts of the range from 0 to 1."""
    return (np.arange(count) + 0.5) / count


@cache
def _slope_weights() -> np.ndarray:
    levels = even_levels(SLOPE_LEVELS)
    return (knot_weights(levels) @ normal_quantiles(levels) / len(levels)).astype(np.float32)
