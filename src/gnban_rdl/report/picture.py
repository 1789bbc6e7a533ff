"""One series' view as a PNG."""

import textwrap
from pathlib import Path

import matplotlib as mpl
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from gnban_rdl.report.split import Split, split
from gnban_rdl.report.views import Views
from gnban_rdl.report.words import amount, sentences

BLUE, INK, GREY = "#2458c6", "#1c2433", "#7c8698"
STYLE: dict = {
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.edgecolor": GREY,
    "axes.titlelocation": "left",
    "axes.titlesize": 11,
    "date.converter": "concise",
    "font.size": 9,
    "legend.frameon": False,
    "text.parse_math": False,  # a dollar sign in a name stays one
}


def save_picture(view: Views, path: Path) -> None:
    shares, attention = split(view), view.of_kind("attention")
    heights = [3.0] + [2.6] * bool(shares) + [1.4] * bool(attention)
    with mpl.rc_context(STYLE):
        figure = Figure(figsize=(10, sum(heights) + 0.8), layout="constrained")
        figure.suptitle(f"{view.names()[0]}\n{textwrap.fill(sentences(view)[0], 105)}", x=0.01, ha="left", fontsize=12)
        panels = iter(figure.subplots(len(heights), squeeze=False, height_ratios=heights)[:, 0])
        _draw_forecast(next(panels), view)
        if shares:
            _draw_parts(next(panels), view, shares)
        if attention:
            _draw_attention(next(panels), view)
        figure.savefig(path, format="png", dpi=130)


def _draw_forecast(axes: Axes, view: Views) -> None:
    past, dates = (np.array(days, dtype="datetime64[D]") for days in (view.context.past, view.context.dates))
    axes.plot(past, view.arrays["history"][0], color=GREY, linewidth=1, label="History")
    for depth, (low, high) in enumerate(view.context.intervals):
        bounds = view.arrays[f"quantile:{low}"][0], view.arrays[f"quantile:{high}"][0]
        axes.fill_between(dates, *bounds, color=BLUE, alpha=0.12 * (depth + 1), label=f"{high - low:.0%} interval")
    axes.plot(dates, view.arrays["forecast"][0], ".-", color=BLUE, label="Forecast")
    if "actual" in view.arrays:
        axes.plot(dates, view.arrays["actual"][0], "o", color=INK, markersize=3, label="Actual")
    axes.set(title=view.context.target, ylim=(0, None))
    axes.legend(loc="upper left", bbox_to_anchor=(1, 1))


def _draw_parts(axes: Axes, view: Views, shares: Split) -> None:
    steps = np.arange(len(view.context.dates))
    above, below = np.zeros((2, len(steps)))
    bars = []
    for part in shares.parts:
        units = part.units[0]
        bars.append(axes.bar(steps, units, bottom=np.where(units > 0, above, below), color=part.colour))
        above, below = above + units.clip(min=0), below + units.clip(max=0)
    axes.axhline(0, color=GREY, linewidth=0.8)
    every = len(steps) // 7 + 1
    axes.set_xticks(steps[::every], view.context.dates[::every])
    axes.set_title(f"What each part adds to the usual level of {amount(shares.level.mean())} a {view.context.step}")
    axes.legend(bars, [part.title for part in shares.parts], loc="upper left", bbox_to_anchor=(1, 1))


def _draw_attention(axes: Axes, view: Views) -> None:
    attention, lags = view.of_kind("attention"), np.array(view.context.node_lags)
    steps = np.arange(1, lags.max() + 1)
    covers = (lags[:, 1:] <= steps) & (steps <= lags[:, :1])  # [nodes, steps]
    per_step = np.vstack(list(attention.values())) @ (covers / covers.sum(axis=1, keepdims=True))  # [blocks, steps]
    shades = per_step / np.maximum(per_step.max(axis=1, keepdims=True), 1e-12)
    axes.pcolormesh(np.append(0, steps), np.arange(len(attention) + 1), shades, cmap="Blues", vmin=0)
    axes.set_xscale("function", functions=(lambda lag: np.sqrt(np.abs(lag)), np.square))
    axes.set_yticks(np.arange(len(attention)) + 0.5, list(attention))
    axes.set_xticks(np.unique((np.array([0.02, 0.07, 0.25, 0.5, 1]) * steps[-1]).round()))
    axes.set(xlim=(steps[-1], 0), ylim=(len(attention), 0), xlabel=f"{view.context.step}s before the forecast")
    axes.set_title(f"Attention per past {view.context.step} (darker is more)")
