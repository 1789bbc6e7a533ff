"""A small weekly panel for the STGNN tests."""

import numpy as np
import panels


def panel(target, *columns, first="2010-02-05", step="week", ahead=0):
    return panels.make_panel(target, ahead, step, columns, first=first)


def column(name, values, known, kind="numerical", labels=()):
    return panels.column(name, values, len(values), known, kind, labels)


def shops(series=3, steps=60, seed=0):
    """Sales are 50% higher in the weeks of a promotion, which is known in advance. Visitors are past-only."""
    random = np.random.default_rng(seed)
    promotion = random.random((series, steps)) < 0.4
    sales = 100 * np.arange(1, series + 1)[:, None] * (1 + 0.5 * promotion) * random.lognormal(0, 0.01, promotion.shape)
    return panel(sales, column("promotion", promotion, known=True), column("visitors", sales / 3, known=False))
