"""Parts that exchange their sums forecast as one machine does."""

import numpy as np
import pandas as pd
import pytest
import torch
from spark.parts import assert_same, in_parts

import gnban_rdl as gnban
from gnban_rdl.api.choices import with_quantiles
from gnban_rdl.api.spark.forecasting import Cluster
from gnban_rdl.api.totals import requested
from gnban_rdl.forecasters.names import forecaster_class


@pytest.fixture(scope="module")
def shop():
    shop = gnban.simulate(stores=3, items=32, days=120, horizon=10)
    items = shop.tables["items"]
    shop.tables["items"] = items.assign(last_day=np.where(items.index == 5, str(shop.dates[-4].date()), None))
    return shop.spec.model_validate(shop.spec.model_dump() | {"ends": "last_day"}), shop.tables


@pytest.fixture(scope="module")
def model(shop):
    return gnban.fit(*shop, settings={"steps": 2})


@pytest.fixture(scope="module")
def outline(shop, model):
    return in_parts(model.spec, shop[1])


def forecast(cluster, **sums):
    tables, example = cluster.tables(with_quantiles(()), requested(cluster.outline, **sums))
    assert all(list(table) == list(example) for table in tables.collect())
    return pd.concat(tables.collect())


@pytest.mark.parametrize(
    "sums",
    [{}, {"per": "week"}, {"by": []}, {"by": ["store", "department"], "per": 3}, {"by": "item", "per": "horizon"}],
    ids=str,
)
def test_the_same_model_gives_the_same_forecasts_and_totals(model, outline, sums):
    expected = gnban.predict(model, **sums)
    assert sums or {"effect_neighbours", "effect_closed"} <= set(expected)
    assert_same(forecast(Cluster(model.spec, outline, model.forecaster), **sums), expected)


def test_a_group_of_one_series_has_that_series_own_quantiles(shop, model):
    items = shop[1]["items"]
    tables = shop[1] | {"items": items.assign(department=items.department.mask(items.index == 0, "alone"))}
    found = forecast(Cluster(model.spec, in_parts(model.spec, tables), model.forecaster), by=["store", "department"])
    own = gnban.predict(model, tables).query("item == @items.item[0]")
    alone = found.query("department == 'alone'").sort_values(["store", "date"])
    np.testing.assert_allclose(alone[["q0.025", "q0.975"]], own[["q0.025", "q0.975"]], rtol=1e-3)


def test_a_fit_on_all_parts_is_the_fit_of_one_machine(model, outline):
    cluster = Cluster(model.spec, outline, forecaster_class(model.options)(model.options))
    cluster.fit()
    assert cluster.forecaster.schema.groups == model.forecaster.schema.groups
    np.testing.assert_allclose(forecast(cluster).forecast.sum(), gnban.predict(model).forecast.sum(), rtol=0.01)


def test_a_fit_on_a_sample_sees_the_groups_of_all_series(model, outline, monkeypatch):
    from gnban_rdl.forecasters.gnban.default import forecaster

    graphs = []
    monkeypatch.setattr(forecaster, "SAMPLE_CELLS", 20 * outline.observed)
    monkeypatch.setattr(forecaster, "fine_tune", lambda network, graph, *rest: graphs.append(graph) or {})
    Cluster(model.spec, outline, forecaster_class(model.options)(model.options)).fit()
    [graph] = graphs
    _, members = graph.groups.mean(graph.nodes[:1, :2], torch.tensor([graph.observed]))
    assert len(graph) == 20
    np.testing.assert_allclose(members[0], [96, 32], rtol=0.1)  # the total and a store, less those out of stock
