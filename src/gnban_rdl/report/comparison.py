"""Series against each other: their percentage errors, and the graph that a model learned between them."""

from typing import Any

import numpy as np

from gnban_rdl.report.packing import pack_array, rounded
from gnban_rdl.report.trust import title
from gnban_rdl.report.views import Views
from gnban_rdl.scoring.errors import series_errors
from gnban_rdl.scoring.outcome import Outcome

LEAST_SELLING = 0.8  # MAPE skips steps without a sale, so it misleads where they are common
EXTREMES = 3
MOST_NODES = 200
RANKED = 5


def series_mape(outcome: Outcome) -> dict[str, np.ndarray]:
    """Each model's MAPE per series, the forecast's first; nothing where MAPE would mislead."""
    actual = outcome.actual
    if actual is None or (actual > 0).sum() <= LEAST_SELLING * np.isfinite(actual).sum():
        return {}
    means = {outcome.model: outcome.prediction.mean}
    means |= {name: mean for name, mean in outcome.baselines.items() if name != outcome.model}
    return {name: series_errors(actual, mean)["mape"].to_numpy() for name, mean in means.items()}


def mape_spread(mape: dict[str, np.ndarray], step: str) -> list[dict[str, Any]]:
    """The 10th, 25th, 50th, 75th and 90th percentile for each model."""
    return [
        {"title": title(name, step), "percentiles": np.nanpercentile(values, [10, 25, 50, 75, 90]).tolist()}
        for name, values in mape.items()
        if np.isfinite(values).any()
    ]


def best_and_worst(mape: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    ranked = np.argsort(mape, kind="stable")[: np.isfinite(mape).sum()]
    count = min(EXTREMES, len(ranked) // 2)
    return ranked[:count], ranked[::-1][:count]


def network(adjacency: np.ndarray, views: Views) -> dict[str, Any]:
    """Row i holds the weights with which series i reads the others, so a column's mean is that series' influence."""
    from scipy.cluster.hierarchy import leaves_list, linkage

    centrality = adjacency.mean(axis=0)
    ranked = np.argsort(-centrality, kind="stable")
    shown = ranked[:MOST_NODES]
    weights = adjacency[np.ix_(shown, shown)]
    shown = shown[leaves_list(linkage(np.hstack([weights, weights.T]), "ward", optimal_ordering=True))]
    ends = ranked if len(ranked) <= 2 * RANKED else np.append(ranked[:RANKED], ranked[-RANKED:])
    return {
        "names": views.take(shown).names(),
        "weights": pack_array(rounded(adjacency[np.ix_(shown, shown)], 10)),
        "centrality": list(zip(views.take(ends).names(), centrality[ends].tolist(), strict=True)),
    }
