"""The order in which training meets the series."""

import numpy as np

from gnban_rdl.data.panel import Panel

CHUNK = 1024  # series at a time


def rank_series(history: Panel) -> np.ndarray:
    """An order of the series that follows from their sales, so that renaming them changes nothing."""
    weights = np.random.default_rng(0).random(history.observed)
    chunks = (history.target[first : first + CHUNK] for first in range(0, len(history), CHUNK))
    return np.concatenate([(np.fmax(chunk, -1) * weights).sum(1) for chunk in chunks]).argsort(kind="stable")
