"""The answer to a what-if, as a table."""

import numpy as np
import pandas as pd

from gnban_rdl.data.panel import History
from gnban_rdl.planning.what_if import prices, unusual
from gnban_rdl.storage.tables import beside, summed


def change_table(
    old: History, new: History, before: np.ndarray, after: np.ndarray, by: list[str] | None = None
) -> pd.DataFrame:
    """Units, and revenue where there is a price, over the horizon: for each series, or for each group of `by`.

    `before` and `after` are the mean forecasts from the histories `old` and `new`.
    """
    sums = {"before": before.sum(1, dtype=np.float64), "after": after.sum(1, dtype=np.float64)}
    sums["change"] = sums["after"] - sums["before"]
    old_price, new_price = prices(old), prices(new)
    if old_price is not None and new_price is not None:
        priced = ~np.isnan(old_price)
        sums["revenue_before"] = (before * old_price).sum(1, dtype=np.float64, where=priced)
        sums["revenue_after"] = (after * new_price).sum(1, dtype=np.float64, where=priced)
        sums["revenue_change"] = sums["revenue_after"] - sums["revenue_before"]
    sums["unusual"] = np.any([np.zeros(len(new), bool), *unusual(old, new).values()], axis=0)
    keys, sums = (new.keys, sums) if by is None else summed(new, by, sums)
    return beside(keys, {**sums, "unusual": sums["unusual"] > 0})
