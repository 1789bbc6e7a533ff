"""Tables of plain shops, to be broken in one way each."""

import numpy as np
import pandas as pd


def shop(days=200, stores=("North", "South"), items=6, mean=20, end="2024-06-30", freq="D", seed=0):
    """A row for each store, item and step, with Poisson sales. 2024-06-30 is a Sunday."""
    dates = pd.date_range(end=end, periods=days, freq=freq)
    index = pd.MultiIndex.from_product(
        [stores, [f"i{n}" for n in range(items)], dates], names=["store", "item", "date"]
    )
    rows = index.to_frame(index=False)
    return rows.assign(units=np.random.default_rng(seed).poisson(mean, len(rows)).astype(float))


def kinds(panel):
    return [finding.kind for finding in panel.findings]


def closed_ahead(panel, horizon, series=0):
    """The closed dates of one series' horizon."""
    history = panel.history(panel.origin, horizon)
    if history.closed is None:
        return []
    return [history.step.written(date) for date in history.dates[history.closed[series]] if date > panel.origin]
