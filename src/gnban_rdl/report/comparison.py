"""Series against each other: their percentage errors, and the graph that a model learned between them."""

from typing import Any

import numpy as np

from gnban_rdl.data.step import Step
from gnban_rdl.report.trust import title
from gnban_rdl.report.views import Views
from gnban_rdl.scoring.errors import series_errors
from gnban_rdl.scoring.outcome import Outcome

LEAST_SELLING = 0.8  # MAPE skips steps without a sale, so it misleads where they are common
EXTREMES = 3
MOST_LINKS = 20
CLEAR = 2  # times the weight that a link would have if all were equal
RANKED = 5


def series_mape(outcome: Outcome) -> dict[str, np.ndarray]:
    """Each model's MAPE per series, the forecast's first; nothing where MAPE would mislead."""
    actual = outcome.actual
    if actual is None or (actual > 0).sum() <= LEAST_SELLING * np.isfinite(actual).sum():
        return {}
    means = {outcome.model: outcome.prediction.mean}
    means |= {name: mean for name, mean in outcome.baselines.items() if name != outcome.model}
    return {name: series_errors(actual, mean)["mape"].to_numpy() for name, mean in means.items()}


def mape_spread(mape: dict[str, np.ndarray], step: Step) -> list[dict[str, Any]]:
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
    """Row i holds the weights with which series i reads the others, so a column's mean is that series' influence.

    Weights are given as multiples of an even share.
    """
    names, weights = views.names(), adjacency / adjacency.mean()
    readers, sources = np.nonzero((weights >= CLEAR) & ~np.eye(len(weights), dtype=bool))
    strongest = np.argsort(-weights[readers, sources], kind="stable")[:MOST_LINKS]
    centrality = weights.mean(axis=0)
    ranked = np.argsort(-centrality, kind="stable")
    ends = ranked if len(ranked) <= 2 * RANKED else np.append(ranked[:RANKED], ranked[-RANKED:])
    pairs = zip(readers[strongest], sources[strongest], strict=True)
    return {
        "clear": CLEAR,
        "links": [[names[reader], names[source], float(weights[reader, source])] for reader, source in pairs],
        "centrality": [[names[row], float(centrality[row])] for row in ends],
    }
