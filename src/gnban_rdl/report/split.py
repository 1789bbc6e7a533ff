"""A forecast's factors as units that add up to it."""

from dataclasses import dataclass

import numpy as np

from gnban_rdl.report.views import Views

BLOCKS = {
    "trend": ("Trend", "#2a9d8f"),
    "seasonal": ("Seasonal pattern", "#e9a93a"),
    "generic": ("Other patterns", "#9aa3b2"),
    "drivers": ("Known columns", "#d1495b"),
}
EFFECT_COLOURS = ("#d1495b", "#7b5cc4", "#3e9bd6", "#7aa640", "#d673b1", "#9c6b44", "#e2733a", "#33567d")
SMALLEST_FACTOR = 1e-12  # stands in for zero, which has no logarithm


@dataclass(frozen=True)
class Part:
    name: str  # a block's, or `effect:` and a known column's
    factor: np.ndarray  # [series, dates]
    units: np.ndarray  # [series, dates]
    title: str
    colour: str


@dataclass(frozen=True)
class Split:
    """The forecast is `level` times all factors, and also `level` plus all units."""

    level: np.ndarray  # [series, dates]
    parts: list[Part]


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
            blocks.pop("drivers", None)
        factors = blocks | {f"effect:{name}": factor for name, factor in effects.items()}
        logs = {name: np.log(np.maximum(factor, SMALLEST_FACTOR)) for name, factor in factors.items()}
    else:
        # expm1(softplus(x)) is exp(x), so the paper's additive parts are logarithms. Its trend carries the level.
        height = blocks["trend"].mean(axis=1, keepdims=True)
        level = np.broadcast_to(np.exp(height), blocks["trend"].shape)
        logs = blocks | {"trend": blocks["trend"] - height}
    total = sum(logs.values(), np.zeros_like(level))
    units_per_log = level * np.divide(np.expm1(total), total, out=np.ones_like(total), where=total != 0)
    looks = BLOCKS | {
        f"effect:{name}": (name, EFFECT_COLOURS[position % len(EFFECT_COLOURS)])
        for position, name in enumerate(effects)
    }
    return Split(level, [Part(name, np.exp(log), units_per_log * log, *looks[name]) for name, log in logs.items()])
