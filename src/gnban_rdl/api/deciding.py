"""The verbs that turn a forecast into a decision: what to order, and how sales answer to the price."""

from functools import partial
from pathlib import Path

import pandas as pd

from gnban_rdl.api import steps
from gnban_rdl.api.model import Model
from gnban_rdl.api.opening import Data, Table
from gnban_rdl.api.predicting import forecast_with, opened
from gnban_rdl.api.totals import required_paths, with_paths
from gnban_rdl.forecasters.predictions import predicted
from gnban_rdl.planning.elasticity import price_column, price_response
from gnban_rdl.planning.orders import order_sizes, order_up_to
from gnban_rdl.planning.stock import Stock
from gnban_rdl.scoring.outcome import Outcome
from gnban_rdl.storage.tables import beside


def order(
    model: Model | str | Path,
    data: Data = None,
    *,
    lead_time: float | str,
    review: float | str = 1,
    service: float | str = 0.95,
    stock: Table | None = None,
    future: Table | None = None,
    allow_missing: bool = False,
    allow_changed: bool = False,
    out: str | Path | None = None,
    csv: bool = False,
    device: str | None = None,
) -> pd.DataFrame:
    """How much stock each series needs until the delivery after the next one, and what to order now.

    `lead_time`, `review` and `service` are each a number, or the name of a static column or of a column of `stock`.

    Args:
        model: what `fit` returned, or the folder that it wrote.
        data: the newest data, given as in `fit`. By default it is read from where it was then.
        lead_time: the steps from an order to its delivery.
        review: the steps until the next order.
        service: the chance that the stock lasts.
        stock: a table with the id columns and `on_hand`, and if you have them `on_order` and `pack_size`.
        future: a table of the known columns' values over the horizon.
        allow_missing: forecast although some future values are missing.
        allow_changed: forecast although the data is older than the model, or in other units.
        out: a folder for orders.parquet, the forecast and the report. By default nothing is written.
        csv: also write the tables as CSV.
        device: "cpu" or "cuda", for a model that is read from a folder. By default a GPU where there is one.

    Returns:
        A row for each series with its `demand`, `safety_stock` and `order_up_to` level; with `stock`, its `order`.

    Example:
        gnban.order("fitted/model", lead_time=5, review=2, service=0.95, stock="stock.csv")
    """
    model = opened(model, data, future, device)
    history = steps.select_future(model.spec, model.history).history
    known = Stock(model.spec, history, stock)
    policy, counts = known.policy(lead_time, review, service), None if stock is None else known.counts()

    def tables(model: Model, outcome: Outcome) -> dict[str, pd.DataFrame]:
        paths = required_paths(with_paths(outcome, model.forecaster, model.options.seed), "Orders")
        columns = vars(policy) | order_up_to(paths, policy)
        if counts:
            position, whole = counts["on_hand"] + counts["on_order"], paths.distribution.whole
            columns |= counts | {"order": order_sizes(columns["order_up_to"], position, counts["pack_size"], whole)}
        return {"orders": beside(history.keys, columns)}

    result = forecast_with(
        model, tables=tables, allow_missing=allow_missing, allow_changed=allow_changed, out=out, csv=csv
    )
    return result.outcome.tables["orders"]


def elasticity(
    model: Model | str | Path,
    data: Data = None,
    *,
    future: Table | None = None,
    allow_missing: bool = False,
    allow_changed: bool = False,
    out: str | Path | None = None,
    csv: bool = False,
    device: str | None = None,
) -> pd.DataFrame:
    """How each series' forecast responds to its own price.

    Args:
        model: what `fit` returned, or the folder that it wrote. Its task needs a price that is known in advance.
        data: the newest data, given as in `fit`. By default it is read from where it was then.
        future: a table of the known columns' values over the horizon.
        allow_missing: forecast although some future values are missing.
        allow_changed: forecast although the data is older than the model, or in other units.
        out: a folder for elasticity.parquet, the forecast and the report. By default nothing is written.
        csv: also write the tables as CSV.
        device: "cpu" or "cuda", for a model that is read from a folder. By default a GPU where there is one.

    Returns:
        A row for each series. An `elasticity` of -2 says that a price 1% higher sells about 2% less, and
        `own_evidence` is the share of that answer that rests on the series' own data.

    Example:
        gnban.elasticity("fitted/model").sort_values("elasticity")
    """
    model = opened(model, data, future, device)
    price_column(model.history)

    def tables(model: Model, outcome: Outcome) -> dict[str, pd.DataFrame]:
        response = price_response(outcome.history, outcome.prediction, partial(predicted, model.forecaster))
        return {"elasticity": beside(outcome.history.keys, response)}

    result = forecast_with(
        model, tables=tables, allow_missing=allow_missing, allow_changed=allow_changed, out=out, csv=csv
    )
    return result.outcome.tables["elasticity"]
