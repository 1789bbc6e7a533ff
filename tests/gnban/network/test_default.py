from dataclasses import replace

import numpy as np
import pytest
from panels import column, make_panel, shop_panel

from gnban_rdl.forecasters.gnban.forecaster import Gnban
from gnban_rdl.forecasters.protocol import QUANTILES, Options


def fitted(panel, steps=60, model="gnban", **settings):
    gnban = Gnban(Options(model, settings={"steps": steps, "batch_size": 64, **settings}))
    gnban.fit(panel)
    return gnban


@pytest.fixture(scope="module")
def shop():
    panel = shop_panel(series=12, days=280)
    gnban = fitted(panel, 200)
    return panel, gnban, gnban.predict(panel, explain=True)


def test_parts_multiply_to_the_forecast_and_effects_to_the_drivers(shop):
    *_, prediction = shop
    assert list(prediction.parts) == ["level", "trend", "seasonal", "generic", "drivers"]
    assert set(prediction.effects) == {"price", "promo", "event"}
    np.testing.assert_allclose(np.prod(list(prediction.parts.values()), 0), prediction.mean, rtol=1e-5)
    np.testing.assert_allclose(np.prod(list(prediction.effects.values()), 0), prediction.parts["drivers"], rtol=1e-5)


def test_promotion_that_doubles_sales_is_credited_with_doubling_them(shop):
    panel, _, prediction = shop
    promoted = panel.columns[1].dense(slice(panel.observed, None)) == 1
    effect = prediction.effects["promo"]
    assert effect[promoted].mean() / effect[~promoted].mean() == pytest.approx(2, rel=0.1)


def test_changed_future_price_moves_only_the_drivers(shop):
    panel, gnban, before = shop
    price, *others = panel.columns
    cheaper = replace(price, values=np.where(np.arange(price.values.shape[1]) >= 40, price.values / 2, price.values))
    after = gnban.predict(replace(panel, columns=(cheaper, *others)))
    moved = [name for name, part in after.parts.items() if not np.array_equal(part, before.parts[name])]
    assert moved == ["drivers"]


def test_any_quantiles_are_ordered_and_never_negative(shop):
    panel, gnban, learned = shop
    levels = tuple(sorted({*QUANTILES, 1e-6, 0.1, 0.9, 0.9999}))
    quantiles = gnban.predict(panel, levels).quantiles
    ladder = np.stack([quantiles[level] for level in levels])
    assert ladder.min() >= 0
    assert (np.diff(ladder, axis=0) >= 0).all()
    np.testing.assert_allclose(quantiles[0.975], learned.quantiles[0.975], rtol=1e-5)


def test_attention_sums_to_one_over_nodes_that_tile_the_past(shop):
    *_, prediction = shop
    for weights in prediction.attention.values():
        np.testing.assert_allclose(weights.sum(1), 1, rtol=1e-4)
    oldest, newest = prediction.node_lags.T
    assert newest[-1] == 1
    assert (newest[:-1] == oldest[1:] + 1).all()


def test_closed_days_are_zero_and_leave_the_level_alone():
    is_open = np.arange(107) % 7 != 3
    panel = make_panel(np.full((4, 100), 50) * is_open[:100], columns=[column("open", is_open, 4)])
    prediction = fitted(panel).predict(panel)
    assert (prediction.mean[:, ~is_open[100:]] == 0).all()
    assert (prediction.quantiles[0.995][:, ~is_open[100:]] == 0).all()
    np.testing.assert_allclose(prediction.parts["level"], 50, rtol=1e-4)
    np.testing.assert_allclose(prediction.mean[:, is_open[100:]], 50, rtol=0.05)


def test_odd_series_side_by_side_get_forecasts_on_their_own_scale():
    days = np.arange(1100)
    target = [
        np.zeros(1100),
        np.full(1100, 7),
        np.full(1100, 2e6),
        90 * (days % 30 == 0),
        np.where(days < 1079, np.nan, 400),
        np.where(days < 1079, 0, 400),
    ]
    panel = make_panel(target, horizon=30)
    means = fitted(panel, 150).predict(panel).mean.mean(1)
    assert means[0] < 0.1
    np.testing.assert_allclose(means[[1, 2, 4, 5]], [7, 2e6, 400, 400], rtol=0.3)
    assert 1 < means[3] < 9


def test_tiny_and_idle_series_among_many_large_ones_keep_their_own_scale():
    target = np.full((150, 60), 1e5)
    target[0], target[1] = 0.5, 0
    panel = make_panel(target, horizon=2, step="week")
    mean = fitted(panel, 20).predict(panel).mean
    np.testing.assert_allclose(mean[0], 0.5, rtol=0.1)
    assert (mean[1] < 0.1).all()


def test_series_without_history_is_forecast_from_its_department():
    target = np.repeat([[5.0], [500.0]], 10, 0) * np.ones(120)
    target[[0, -1]] = np.nan
    panel = make_panel(target, static={"department": ["small"] * 10 + ["large"] * 10})
    np.testing.assert_allclose(fitted(panel).predict(panel).mean[[0, -1]].mean(1), [5, 500], rtol=0.2)


@pytest.mark.parametrize(("step", "horizon", "cycle"), [("day", 1, 7), ("week", 3, 52), ("month", 14, 12)])
def test_cycle_is_continued_at_any_step_and_horizon(step, horizon, cycle):
    observed = 5 * cycle + 3
    truth = np.outer([100, 300, 900], 1 + 0.5 * np.sin(2 * np.pi * np.arange(observed + horizon) / cycle + 1))
    panel = make_panel(truth[:, :observed], horizon, step)
    np.testing.assert_allclose(fitted(panel, 150).predict(panel).mean, truth[:, observed:], rtol=0.15)


@pytest.mark.parametrize("model", ["base-graph", "gnban-3q"])
def test_other_heads_forecast_near_the_mean(model):
    panel = shop_panel()
    assert fitted(panel, model=model).predict(panel).mean.mean() == pytest.approx(np.nanmean(panel.target), rel=0.25)
