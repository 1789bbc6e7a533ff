"""The page's table of series, and the full views that it leads to."""

from typing import Any

import numpy as np

from gnban_rdl.report.packing import pack_array, pack_json, pack_labels, rounded
from gnban_rdl.report.split import BLOCKS, split
from gnban_rdl.report.stockouts import suspect_stockouts
from gnban_rdl.report.views import Views
from gnban_rdl.report.words import sentences

# Sales and forecasts are exact; the rest keeps the digits that the page shows.
BITS = {"quantile": 15, "known": 23, "units": 15, "factor": 10, "attention": 5}


def summary(views: Views) -> dict[str, np.ndarray]:
    """The table's numbers, each [series]."""
    forecast, stockouts = views.arrays["forecast"], suspect_stockouts(views)
    columns = {"forecast": forecast.sum(axis=1), "recent": views.recent()}
    columns |= {"lost": stockouts.lost, "run": stockouts.length, "runStart": stockouts.first * (stockouts.length > 0)}
    if (actual := views.arrays.get("actual")) is not None:
        known = np.where(np.isnan(actual).all(axis=1), np.nan, 1)
        columns |= {"actual": known * np.nansum(actual, axis=1), "bias": known * np.nansum(forecast - actual, axis=1)}
    return columns


def by_interest(columns: dict[str, np.ndarray], first: np.ndarray) -> np.ndarray:
    """All rows: `first`, then in turn the largest, the biggest changes, stock-outs and misses, as the page sorts."""
    sizes = [columns["forecast"], columns["forecast"] - columns["recent"], columns["lost"], columns.get("bias")]
    count = len(columns["forecast"])
    place = np.full(count, count)
    for size in (np.abs(size) for size in sizes if size is not None):
        ranked = np.argsort(-size, kind="stable")[: (size > 0).sum()]
        place[ranked] = np.minimum(place[ranked], np.arange(len(ranked)))
    place[first] = -1
    return np.argsort(place, kind="stable")


def pack_table(views: Views, columns: dict[str, np.ndarray], rows: np.ndarray) -> dict[str, Any]:
    return {
        "count": len(rows),
        "columns": list(views.labels),
        "labels": [pack_labels(labels.iloc[rows]) for _, labels in views.labels.items()],
        "numbers": {name: pack_array(values[rows]) for name, values in columns.items()},
    }


def pack_views(views: Views) -> dict[str, Any]:
    shares, attention = split(views), views.of_kind("attention")
    return {
        "count": len(views),
        "sentences": pack_json(sentences(views)),
        **{name: pack_array(values) for name, values in views.named("history", "forecast", "actual").items()},
        "bands": [
            {"width": round(100 * (high - low), 1)}
            | {end: _pack(views.arrays[f"quantile:{q}"], "quantile") for end, q in (("low", low), ("high", high))}
            for low, high in views.context.intervals
        ],
        "level": shares and _pack(shares.level, "units"),
        "parts": [
            {
                "title": part.title,
                "colour": part.colour,
                "units": _pack(part.units, "units"),
                "factor": _pack(part.factor, "factor"),
                "known": _pack(views.arrays.get(part.name.replace("effect:", "known:", 1)), "known"),
            }
            for part in (shares.parts if shares else [])
        ],
        "attention": [
            {"title": title, "colour": colour, "weights": _pack(attention[block], "attention")}
            for block, (title, colour) in BLOCKS.items()
            if block in attention
        ],
    }


def _pack(values: np.ndarray | None, kind: str) -> dict[str, Any] | None:
    return None if values is None else pack_array(rounded(values, BITS[kind]))
