"""Small hand-made panels for the tests of the graph, the networks and the trainer."""

import numpy as np
import pandas as pd

from gnban_rdl.data.panel import Column, Panel
from gnban_rdl.data.step import Step

EVENTS = ("", "fair", "fair|match", "match")


def make_panel(target, horizon=7, step="day", columns=(), static=None, first="2021-01-01"):
    target = np.asarray(target, np.float32)
    keys = pd.DataFrame({"shop": [f"s{n}" for n in range(len(target))]})
    dates = Step(step).calendar(pd.Timestamp(first), target.shape[1] + horizon)
    return Panel(keys, keys.assign(**(static or {})), Step(step), dates, target, tuple(columns))


def column(name, values, series, known=True, kind="numerical", labels=(), every=1):
    """One row for all series, or a row each; a slot lasts `every` steps."""
    values = np.atleast_2d(np.asarray(values, np.float32))
    slot = np.arange(values.shape[1] * every) // every
    return Column(name, kind, known, values, np.arange(series) % len(values), slot, labels)


def shop_panel(series=6, days=140, horizon=7, seed=0):
    """Counts with a weekly price, a promotion that doubles sales, events, footfall and a late launch."""
    rng = np.random.default_rng(seed)
    steps = days + horizon
    promo = rng.random((series, steps)) < 0.2
    target = rng.poisson(rng.uniform(5, 30, (series, 1)) * (1 + promo[:, :days])).astype(np.float32)
    target[0, : days // 2] = np.nan
    columns = [
        column("price", rng.uniform(1, 2, (series, steps // 7 + 1)), series, every=7),
        column("promo", promo, series),
        column("footfall", rng.normal(size=steps), series, known=False),
        column("event", rng.integers(4, size=steps), series, kind="multicategorical", labels=EVENTS),
    ]
    static = {"region": [f"r{n % 2}" for n in range(series)], "area": rng.uniform(50, 90, series)}
    panel = make_panel(target, horizon, columns=columns, static=static)
    return panel.history(panel.origin, horizon)
