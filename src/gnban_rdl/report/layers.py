"""What the charts of a view show. assets/chart.json draws these layers, on the page and in pictures alike."""

from dataclasses import dataclass
from itertools import cycle
from typing import Literal

import numpy as np

from gnban_rdl.report.figures import LEVEL
from gnban_rdl.report.views import Context, Views
from gnban_rdl.report.words import title

BLUE, INK, GREY, ORANGE = "#2458c6", "#1c2433", "#7c8698", "#c2570c"
BANDS = ("#dde6f7", "#b9cbf0")
PATTERN_COLOURS = {LEVEL: "#2a9d8f", "seasonal": "#e9a93a"}
KNOWN_COLOURS = ("#d1495b", "#7b5cc4", "#3e9bd6", "#7aa640", "#d673b1", "#9c6b44", "#e2733a")


@dataclass(frozen=True)
class Layer:
    key: str  # the array in `drawn_arrays` that holds its values
    title: str
    colour: str
    mark: Literal["line", "bold", "dashes", "dots", "band", "bar", "shade"]
    first: int = 0  # the chart's step at which its values begin
    low: str | None = None  # a band's lower edge


def sales_layers(views: Views) -> list[Layer]:
    context = views.context
    origin = context.shown
    layers = [
        Layer("history", "History", GREY, "line"),
        Layer("before", "Without the changes", ORANGE, "line", origin),
        Layer("forecast", "Forecast" if context.scenario is None else "Scenario", BLUE, "bold", origin),
        Layer("actual", "Actual", INK, "dots", origin),
        Layer("baseline", "Baseline", "#2a7d6f", "dashes", origin - context.recent),
        *(
            Layer(f"quantile:{high}", f"{100 * (high - low):.3g}% interval", colour, "band", origin, f"quantile:{low}")
            for (low, high), colour in zip(context.intervals, BANDS, strict=False)
        ),
        Layer("stockout", "Suspected stock-out", "#f6dbde", "shade"),
    ]
    there = drawn_arrays(views.take(slice(1)))
    return [layer for layer in layers if layer.key in there]


def cause_layers(views: Views) -> list[Layer]:
    names, colours = list(views.of_kind("cause")), cycle(KNOWN_COLOURS)
    return [
        Layer(f"cause:{name}", title(name), PATTERN_COLOURS.get(name) or next(colours), "bar")
        for name in ([LEVEL, *names] if names else [])
    ]


def drawn_arrays(views: Views) -> dict[str, np.ndarray]:
    """Each is [rows, steps]."""
    context, rate = views.context, views.facts["rate"][:, None]
    arrays = {
        name: array for name, array in views.arrays.items() if not name.startswith(("part:", "effect:", "attention:"))
    }
    arrays["baseline"] = rate.repeat(context.recent + context.ahead, axis=1)
    if causes := views.of_kind("cause"):
        arrays[f"cause:{LEVEL}"] = arrays["forecast"] - np.nan_to_num(rate) - sum(causes.values())
    if "run" in views.facts:
        steps = np.arange(context.observed - context.shown, context.observed + context.ahead)
        inside = (views.facts["run_first"][:, None] <= steps) & (steps <= views.facts["run_last"][:, None])
        arrays["stockout"] = np.where(inside, 1, np.nan)
    return arrays


def stride(context: Context) -> int:
    """Dates on an axis lie a multiple of this apart, where they cannot all be shown."""
    return context.step.cycles[0] if context.step.cycle < context.step.year else 1
