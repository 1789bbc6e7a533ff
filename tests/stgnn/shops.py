"""A small weekly panel for the STGNN tests."""

import numpy as np
import pandas as pd

from gnban_rdl.data.panel import Column, Panel, calendar


def panel(target, *columns, first="2010-02-05", step="week", ahead=0):
    target = np.array(target, np.float32)
    keys = pd.DataFrame({"store": [f"s{number}" for number in range(len(target))]})
    return Panel(keys, keys, step, calendar(pd.Timestamp(first), target.shape[1] + ahead, step), target, columns)


def column(name, values, known, kind="numerical", labels=()):
    values = np.array(values, np.float32)
    return Column(name, kind, known, values, np.arange(len(values)), np.arange(values.shape[1]), labels)


def shops(series=3, steps=60, seed=0):
    """Sales are 50% higher in the weeks of a promotion, which is known in advance. Visitors are past-only."""
    random = np.random.default_rng(seed)
    promotion = random.random((series, steps)) < 0.4
    sales = 100 * np.arange(1, series + 1)[:, None] * (1 + 0.5 * promotion) * random.lognormal(0, 0.01, promotion.shape)
    return panel(sales, column("promotion", promotion, known=True), column("visitors", sales / 3, known=False))
