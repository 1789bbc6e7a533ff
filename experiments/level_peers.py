"""ETS and Chronos-2 run directly on the sums of every level of a hierarchy. They need `pip install '.[peers]'`."""

from pathlib import Path

import numpy as np
import pandas as pd
from peers import Chronos2, cores, long_tables

from gnban_rdl.data.panel import History
from gnban_rdl.forecasters.protocol import QUANTILES, Options
from gnban_rdl.scoring.errors import INTERVALS
from gnban_rdl.scoring.hierarchy import Hierarchy, sum_known


def level_quantiles(peer: str, history: History, hierarchy: Hierarchy, cache: Path) -> np.ndarray:
    """[groups of all levels, steps, QUANTILES]. Groups with the same sales are forecast once."""
    path = cache / f"{peer}-{history.origin:%Y-%m-%d}-{hierarchy.matrix.shape[0]}.npy"
    if not path.exists():
        sums = sum_known(hierarchy.matrix, history.target).astype(np.float32)
        _, distinct, each = np.unique(np.nan_to_num(sums), axis=0, return_index=True, return_inverse=True)
        keys = pd.DataFrame({"group": distinct})
        quantiles = PEERS[peer](History(keys, keys, history.step, history.dates, sums[distinct]))
        cache.mkdir(parents=True, exist_ok=True)
        np.save(path, quantiles[each.ravel()].clip(0))
    return np.load(path)


def ets(history: History) -> np.ndarray:
    from statsforecast import StatsForecast
    from statsforecast.models import AutoETS, HistoricAverage

    model = AutoETS(season_length=7, model="ZNA", alias="ets")
    table = StatsForecast([model], freq=1, n_jobs=cores(), fallback_model=HistoricAverage()).forecast(
        df=long_tables(history, 364, {})[0], h=history.horizon, level=list(map(int, INTERVALS))
    )
    names = {0.5: "ets"}
    for width, (low, high) in INTERVALS.items():
        names |= {low: f"ets-lo-{width}", high: f"ets-hi-{width}"}
    quantiles = np.zeros((len(history), history.horizon, len(QUANTILES)), np.float32)
    quantiles[table["unique_id"], table["ds"] - 1] = table[[names[level] for level in QUANTILES]]
    return quantiles


def chronos(history: History) -> np.ndarray:
    quantiles = Chronos2(Options()).predict(history).quantiles
    return np.stack([quantiles[level] for level in QUANTILES], axis=-1)


PEERS = {"ets": ets, "chronos-2": chronos}
