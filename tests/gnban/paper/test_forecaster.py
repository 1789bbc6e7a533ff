from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from panels import make_panel, shop_panel

from gnban_rdl.data.step import Step
from gnban_rdl.errors import GnbanError
from gnban_rdl.forecasters.gnban.paper.forecaster import Paper
from gnban_rdl.forecasters.gnban.paper.plan import training_seeds
from gnban_rdl.forecasters.protocol import Options

SMALL = {"epochs": 2, "batch_size": 16, "neighbours": 20, "precision": "float32"}


def forecast(panel, **settings):
    paper = Paper(Options(recipe="paper", device="cpu", settings=SMALL | settings))
    paper.fit(panel)
    return paper.predict(panel).mean, paper


def test_restored_model_keeps_the_papers_order_of_relu_and_norm():
    mean, paper = forecast(shop_panel())
    restored = Paper.restore(Options(recipe="paper", device="cpu"), *paper.state())
    np.testing.assert_array_equal(restored.predict(shop_panel()).mean, mean)


@pytest.mark.parametrize("step", list(Step))
def test_one_steady_series_without_ids_is_forecast_at_any_step(step):
    panel = make_panel(np.full((1, 200), 9), horizon=2, step=step)
    panel = replace(panel, keys=panel.keys[[]], static=panel.static[[]])
    mean, _ = forecast(panel, epochs=40 if step.days < 7 else 4, patience=40, width=8, node_width=8, learning_rate=0.01)
    np.testing.assert_allclose(mean, 9, rtol=0.25)


def test_renamed_and_reordered_series_get_the_same_forecasts():
    panel, order = shop_panel(), np.array([3, 0, 5, 1, 4, 2])
    names = pd.DataFrame({"shop": list("zyxwvu")})
    shuffled = panel.select(order)
    renamed = replace(shuffled, keys=names, static=shuffled.static.assign(shop=names.shop))
    np.testing.assert_allclose(forecast(renamed)[0], forecast(panel)[0][order], rtol=1e-5)


def test_paper_trains_on_mondays_before_validation_without_sparse_windows():
    target = np.ones((2, 42))  # from Friday 1 January 2021, so the Mondays are days 3, 10, 17, ...
    target[1, 10:14] = 0  # four zeros in seven days
    target[1, 17:20] = 0  # three
    graph, plan = Paper(Options(recipe="paper", device="cpu")).prepare(make_panel(target))
    series, time = training_seeds(graph)
    assert sorted(time[series == 0].tolist() + time[series == 1].tolist()) == [3, 3, 10, 17, 17, 24, 24]
    assert plan.validation().seeds.time.tolist() == [35, 35]


def test_paper_statistics_ignore_the_validation_window():
    target = np.ones((2, 42))
    target[:, 35:] = 1000
    gnban = Paper(Options(recipe="paper"))
    gnban.prepare(make_panel(target))
    assert gnban.schema.sales.mean == pytest.approx(np.log(2))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"settings": {"stepz": 3}}, "stepz"),
        ({"settings": {"epochs": 0}}, "greater than 0"),
        ({"settings": {"node_width": 7}}, "multiple of 2"),
        ({"device": "gpu"}, "gpu"),
    ],
)
def test_bad_option_is_named(options, message):
    with pytest.raises(GnbanError, match=message):
        Paper(Options(**options))
