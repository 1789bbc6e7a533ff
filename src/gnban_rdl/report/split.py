"""A forecast's factors as units that add up to it."""

from dataclasses import dataclass

import numpy as np

from gnban_rdl.report.views import Views

SMALLEST_FACTOR = 1e-12  # stands in for zero, which has no logarithm


@dataclass(frozen=True)
class Split:
    """The forecast is `level` times all factors, and also `level` plus all units. All are [series, dates].

    A part has its block's name, or `effect:` and a known column's.
    """

    level: np.ndarray
    factors: dict[str, np.ndarray]
    units: dict[str, np.ndarray]


def split(views: Views) -> Split | None:
    """Share the distance from the level to the forecast in proportion to the factors' logarithms.

    No factor goes first, and the known columns' shares add up to what their product would get.
    """
    blocks, effects = views.of_kind("part"), views.of_kind("effect")
    if not blocks:
        return None
    if "level" in blocks:
        level = blocks.pop("level")
        if effects:
            blocks.pop("drivers", None)  # their product
        factors = blocks | {f"effect:{name}": factor for name, factor in effects.items()}
        logs = {name: np.log(np.maximum(factor, SMALLEST_FACTOR)) for name, factor in factors.items()}
    else:
        # expm1(softplus(x)) is exp(x), so the paper's additive parts are logarithms. Its trend carries the level.
        height = blocks["trend"].mean(axis=1, keepdims=True)
        level = np.broadcast_to(np.exp(height), blocks["trend"].shape)
        logs = blocks | {"trend": blocks["trend"] - height}
    total = sum(logs.values(), np.zeros_like(level))
    units_per_log = level * np.divide(np.expm1(total), total, out=np.ones_like(total), where=total != 0)
    factors = {name: np.exp(log) for name, log in logs.items()}
    return Split(level, factors, {name: units_per_log * log for name, log in logs.items()})
