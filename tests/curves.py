"""A stand-in model whose answers can be worked out by hand."""

import numpy as np
import pandas as pd
from laws import BELL

from gnban_rdl.api.model import Model
from gnban_rdl.data.spec import table_spec
from gnban_rdl.forecasters.distribution import Distribution
from gnban_rdl.forecasters.protocol import QUANTILES, Options, Prediction

FIRST = pd.Timestamp("2024-03-11")  # of the horizon, a Monday


class Curve:
    """Sells 400 / price² a day, give or take a tenth, times the root of the mean price over 2."""

    options = Options()

    def fit(self, history):
        pass

    def predict(self, history, quantiles=QUANTILES, explain=False):
        [price] = (c.dense(slice(history.observed, None)) for c in history.columns if c.name == "price")
        neighbours = np.broadcast_to(np.sqrt(price.mean(0) / 2), price.shape)
        mean = 400 / price**2 * neighbours
        distribution = Distribution(np.float32(mean[..., None] * (1 + BELL / 10)), np.ones(len(history), bool))
        return Prediction(
            mean,
            distribution.quantiles(quantiles),
            effects={"neighbours": neighbours},
            distribution=distribution,
            own_evidence={"price": np.linspace(0, 1, len(history))},
        )

    def state(self):
        return {}, {}


def shop():
    """Two stores and two items that sell about 100 a day at a price of 2, with 14 days to forecast."""
    random, dates = np.random.default_rng(0), pd.date_range(end=FIRST + pd.Timedelta(days=13), periods=84)
    index = pd.MultiIndex.from_product([["a", "b"], ["007", "tea"], dates], names=["store", "item", "date"])
    table = index.to_frame(index=False).assign(price=2.0, units=random.normal(100, 10, len(index)).round())
    past = table["date"] < FIRST
    return table.assign(
        units=table["units"].where(past),
        family=np.where(table["item"] == "tea", "drinks", "films"),
        lead=np.where(table["store"] == "a", 2.0, 4.0),
        promo=(past & (table["date"].dt.day == 5)).astype(int),
        warmth=np.where(past, table["date"].dt.day - 10, 3),
        event=np.where(past & (table["date"].dt.day == 14), "Valentine", "none"),
    )


def curve_model(table=None, **keys):
    keys = {"known": ["price", "promo", "warmth", "event"], "price": "price", **keys}
    spec = table_spec(None, ["store", "item"], "date", "units", 14, **keys)
    return Model(spec, Options(), Curve(), data=shop() if table is None else table)
