import json
import sys
from dataclasses import replace

import numpy as np
import pytest
import torch
from safetensors.numpy import load, save
from stgnn.shops import panel, shops

from gnban_rdl.errors import GnbanError
from gnban_rdl.forecasters.names import forecaster_class
from gnban_rdl.forecasters.protocol import Options
from gnban_rdl.forecasters.stgnn.features import features
from gnban_rdl.forecasters.stgnn.networks import StgnnNetwork
from gnban_rdl.forecasters.stgnn.one_step import MAX_SERIES

QUICK = {"stgnn": {"epochs": 2}, "lstm": {"epochs": 2}, "xgboost": {"trees": 5}, "arima": {}}
ENOUGH = {
    "stgnn": {"epochs": 30, "learning_rate": 0.01},
    "lstm": {"epochs": 30, "learning_rate": 0.01},
    "xgboost": {"trees": 100},
    "arima": {},
}
every_model = pytest.mark.parametrize("name", QUICK)


def fitted(name, history, settings=QUICK, seed=0):
    model = forecaster_class(Options(name))(Options(name, seed=seed, device="cpu", settings=settings[name]))
    model.fit(history)
    return model


@every_model
def test_fitted_once_a_model_follows_promotions_at_later_origins(name):
    whole = shops(series=2, steps=130)
    model = fitted(name, whole.history(whole.dates[119], 1), ENOUGH)
    forecast = np.hstack([model.predict(whole.history(origin, 1)).mean for origin in whole.dates[119:129]])
    error = np.abs(forecast / whole.target[:, 120:] - 1).mean()
    assert error < 0.1  # a forecast that is blind to promotions is about 20% off


@every_model
def test_a_model_restored_from_json_and_safetensors_gives_the_same_forecast(name):
    whole = shops(series=2)
    model = fitted(name, whole.history(whole.dates[50], 3))
    description, arrays = model.state()
    restored = type(model).restore(Options(name), json.loads(json.dumps(description)), load(save(arrays)))
    later = whole.history(whole.dates[55], 3)
    np.testing.assert_allclose(restored.predict(later).mean, model.predict(later).mean, rtol=1e-4)


@every_model
def test_gaps_and_idle_series_give_forecasts_on_the_scale_of_their_history(name):
    sales = np.full((5, 60), np.nan)
    sales[0], sales[1], sales[2, -3:] = 0, 7, 4
    sales[3, ::2] = np.arange(30) % 5
    history = panel(sales, step="day", ahead=5)
    forecast = fitted(name, history).predict(history).mean
    assert forecast.shape == (5, 5)
    assert ((forecast >= 0) & (forecast <= np.array([0, 14, 8, 8, 0])[:, None])).all()
    assert (forecast[1] > 3).all()


def test_stgnn_depends_on_its_seed_and_on_nothing_after_the_origin():
    whole = shops()
    changed = replace(whole, target=np.where(np.arange(60) > 50, 0, whole.target))

    def forecast(data, seed):
        history = data.history(data.dates[50], 4)
        return fitted("stgnn", history, seed=seed).predict(history).mean

    np.testing.assert_array_equal(forecast(whole, 1), forecast(changed, 1))
    assert (forecast(whole, 1) != forecast(whole, 2)).all()


def test_stgnn_adds_its_output_to_the_last_log_sales():
    history = shops().history(shops().dates[50], 2)
    model = fitted("stgnn", history)
    model.arrays["network.output.2.weight"][:] = 0
    model.arrays["network.output.2.bias"][:] = np.log(1.1) / model.arrays["scale"]
    expected = (history.target[:, -1:] + 1) * [1.1, 1.21] - 1
    np.testing.assert_allclose(model.predict(history).mean, expected, rtol=1e-5)


def test_the_adjacency_is_the_softmax_of_the_rectified_embedding_products():
    history = shops().history(shops().dates[50], 1)
    model = fitted("stgnn", history)
    weights = np.exp((model.arrays["network.graph.receivers"] @ model.arrays["network.graph.senders"].T).clip(0))
    np.testing.assert_allclose(model.predict(history).adjacency, weights / weights.sum(1, keepdims=True), rtol=1e-4)


def test_a_forecast_draws_on_every_week_of_every_series_in_its_own_window_only():
    torch.manual_seed(0)
    windows = torch.randn(2, 4, 12, 3, requires_grad=True)
    StgnnNetwork(series=4, features=3, hidden=16, dropout=0)(windows)[0, 0].backward()
    reached = windows.grad.abs().sum(-1) > 0
    assert reached[0].all() and not reached[1].any()


@pytest.mark.parametrize(
    ("sales", "message"),
    [
        (np.ones((MAX_SERIES + 1, 20)), "at most 1,000 series"),
        (np.ones((2, 15)), "needs 16 weeks of history"),
        (np.full((2, 20), np.nan), "needs known sales"),
    ],
)
def test_a_task_that_stgnn_cannot_take_is_refused(sales, message):
    with pytest.raises(GnbanError, match=message):
        fitted("stgnn", panel(sales, ahead=1))


def test_other_series_or_columns_than_in_the_fit_are_refused():
    history = shops().history(shops().dates[50], 1)
    model = fitted("stgnn", history)
    with pytest.raises(GnbanError, match="only the series that it was fitted on"):
        model.predict(history.select(np.array([0, 1])))
    with pytest.raises(GnbanError, match="columns"):
        model.predict(replace(history, columns=()))


@pytest.mark.parametrize("settings", [{"epoch": 3}, {"epochs": 0}])
def test_a_bad_setting_is_refused_by_name(settings):
    with pytest.raises(GnbanError, match=f"The setting {next(iter(settings))} of stgnn"):
        forecaster_class(Options("stgnn"))(Options("stgnn", settings=settings))


@pytest.mark.parametrize(("name", "package"), [("arima", "statsmodels"), ("xgboost", "xgboost")])
def test_without_the_extra_the_message_says_what_to_install(name, package, monkeypatch):
    monkeypatch.setitem(sys.modules, forecaster_class(Options(name)).module, None)
    with pytest.raises(GnbanError, match=rf"needs {package}: pip install 'gnban-rdl\[baselines\]'"):
        forecaster_class(Options(name))(Options(name))


@pytest.mark.parametrize(("recipe", "lag_2"), [("paper", 99), ("default", np.log(100 / 50))])
def test_only_the_papers_recipe_leaves_the_sales_features_in_units(recipe, lag_2):
    history = panel([[9] * 18 + [99, 49]], ahead=1)
    model = forecaster_class(Options("stgnn"))(Options("stgnn", recipe, settings={"epochs": 1}))
    model.fit(history)
    inputs = model.prepared(np.stack(list(features(history, {}).values()), axis=-1))
    assert inputs[0, -1, model.names.index("lag_2")] == pytest.approx(lag_2, rel=1e-5)
