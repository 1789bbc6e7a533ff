"""How each series' forecast responds to its own price."""

from collections.abc import Callable

import numpy as np

from gnban_rdl.data.future import with_values
from gnban_rdl.data.panel import Column, History
from gnban_rdl.errors import GnbanError
from gnban_rdl.forecasters.protocol import Prediction

CUT, RISE = 0.9, 1.1
NEIGHBOURS = "neighbours"  # the effect of the other series' prices and promotions


def price_column(history: History) -> Column:
    for column in history.columns:
        if column.name == history.price and column.known:
            return column
    raise GnbanError(
        "An elasticity needs a price that is known in advance: list it under `known` and name it as `price`."
    )


def price_response(
    history: History, now: Prediction, predict: Callable[[History], Prediction]
) -> dict[str, np.ndarray]:
    """[series] each, from two more forecasts: with every price 10% lower, and 10% higher, over the whole horizon.

    The neighbours' effect is held as it is `now`, so each series answers as if its price alone had moved.
    """
    column = price_column(history)
    price = column.dense(slice(history.observed, None))
    priced = price > 0

    def units(prediction: Prediction) -> np.ndarray:
        others = now.effects.get(NEIGHBOURS, 1) / prediction.effects.get(NEIGHBOURS, 1)
        total = (prediction.mean * others).sum(1, dtype=np.float64, where=priced)
        return np.where(total > 0, total, np.nan)

    cut, rise = (
        units(predict(history.with_columns([with_values(column, price * np.float32(factor), history)]))) / units(now)
        for factor in (CUT, RISE)
    )
    if column.name not in now.effects and not (np.abs(rise - cut) > 0).any():
        raise GnbanError(f"This model's forecast does not respond to {column.name!r}: use the default model.")
    return {
        "price": price.sum(1, dtype=np.float64, where=priced) / np.where(priced.any(1), priced.sum(1), np.nan),
        "forecast": now.mean.sum(1, dtype=np.float64),
        "elasticity": np.log(rise / cut) / np.log(RISE / CUT),
        "own_evidence": now.own_evidence.get(column.name, np.full(len(history), np.nan)),
        "cut_10": 100 * (cut - 1),
        "rise_10": 100 * (rise - 1),
    }
