"""Runs without a sale that are too long to be chance."""

from dataclasses import dataclass

import numpy as np

from gnban_rdl.report.views import Views

CHANCE = 0.001
CLOSED = 0.01  # where the known columns leave less of the forecast than this, no sale was expected
RULE = (
    "A run of {step}s without a sale, still going at the last observed {step} or later, that would happen less than "
    f"once in {1 / CHANCE:,.0f} times if the series sold as often as it did before the run. "
    "A delisted item or a closure that was not forecast looks the same."
)


@dataclass(frozen=True)
class Stockouts:
    """Each is [series]. Positions count through the history and on through the actuals."""

    first: np.ndarray
    length: np.ndarray  # 0 where none is suspected
    lost: np.ndarray  # units, at the earlier rate


def suspect_stockouts(views: Views) -> Stockouts:
    """Test each series' longest run of zeros among those that reach the origin or come after it."""
    history = views.arrays["history"]
    actual = views.arrays.get("actual", history[:, :0])
    if actual.size and "part:drivers" in views.arrays:
        actual = np.where(views.arrays["part:drivers"] < CLOSED, np.nan, actual)
    sales = np.hstack([history, actual])  # [series, steps]
    steps = np.arange(sales.shape[1], dtype=np.int32)
    run = steps - np.maximum.accumulate(np.where(sales == 0, -1, steps), axis=1)  # zeros in a row, up to each step
    origin = history.shape[1] - 1
    length = run[:, origin:].max(axis=1)
    first = origin + run[:, origin:].argmax(axis=1) - length + 1
    before = (steps < first[:, None]) & ~np.isnan(sales)
    count = before.sum(axis=1)
    selling = (before & (sales > 0)).sum(axis=1) / (count + 1)  # the extra step keeps a short history from certainty
    length = np.where((1 - selling) ** length < CHANCE, length, 0)
    return Stockouts(first, length, length * sales.sum(axis=1, where=before) / np.maximum(count, 1))
