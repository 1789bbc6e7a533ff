from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import torch
from panels import make_panel, shop_panel

from gnban_rdl.errors import GnbanError
from gnban_rdl.forecasters.gnban.forecaster import Gnban
from gnban_rdl.forecasters.gnban.network.paper import PaperNetwork
from gnban_rdl.forecasters.gnban.training import plans, trainer
from gnban_rdl.forecasters.gnban.training.seeds import paper_seeds
from gnban_rdl.forecasters.gnban.training.stepper import Stepper
from gnban_rdl.forecasters.protocol import Options

SMALL = {"default": {"steps": 30, "batch_size": 16}, "paper": {"epochs": 4, "batch_size": 16, "neighbours": 20}}


def forecast(panel, recipe="default", device="cpu", **options):
    gnban = Gnban(Options(recipe=recipe, device=device, settings=SMALL[recipe], **options))
    gnban.fit(panel)
    return gnban.predict(panel).mean, gnban.training


@pytest.mark.parametrize("recipe", SMALL)
@pytest.mark.parametrize("device", ["cpu", *["cuda"] * torch.cuda.is_available()])
def test_interrupted_fit_resumes_to_the_same_forecast(recipe, device, tmp_path, monkeypatch):
    monkeypatch.setattr(trainer, "CHECKPOINT_SECONDS", 0)
    monkeypatch.setattr(plans, "ROUND", 10)
    panel, calls, step = shop_panel(), iter(range(99)), Stepper.__call__
    whole, _ = forecast(panel, recipe, device)

    def interrupted(*arguments):
        if next(calls) == 15:
            raise KeyboardInterrupt
        step(*arguments)

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(Stepper, "__call__", interrupted)
        forecast(panel, recipe, device, checkpoints=tmp_path)
    resumed, training = forecast(panel, recipe, device, checkpoints=tmp_path)

    assert 0 < training["resumed_at_step"] <= 15
    np.testing.assert_array_equal(resumed, whole)
    assert forecast(panel, recipe, device, checkpoints=tmp_path, seed=1)[1]["resumed_at_step"] == 0


def spoil(monkeypatch, batches):
    calls, loss = iter(range(999)), PaperNetwork.forward

    def spoiled(self, window):
        return loss(self, window) * (torch.nan if self.training and next(calls) in batches else 1)

    monkeypatch.setattr(PaperNetwork, "forward", spoiled)


def test_non_finite_batches_are_skipped_and_counted(monkeypatch):
    spoil(monkeypatch, {1, 4})
    mean, training = forecast(shop_panel(), "paper")
    assert training["skipped_batches"] == 2
    assert np.isfinite(mean).all()


def test_mostly_non_finite_batches_fail_loudly(monkeypatch):
    spoil(monkeypatch, range(1, 999))
    with pytest.raises(GnbanError, match="not finite"):
        forecast(shop_panel(), "paper")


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
    graph, plan = Gnban(Options(recipe="paper", device="cpu")).prepare(make_panel(target))
    series, time = paper_seeds(graph, "day")
    assert sorted(time[series == 0].tolist() + time[series == 1].tolist()) == [3, 3, 10, 17, 17, 24, 24]
    assert plan.validation.time.tolist() == [35, 35]


def test_paper_statistics_ignore_the_validation_window():
    target = np.ones((2, 42))
    target[:, 35:] = 1000
    gnban = Gnban(Options(recipe="paper"))
    gnban.prepare(make_panel(target))
    assert gnban.schema.sales.mean == pytest.approx(np.log(2))


@pytest.mark.parametrize(
    ("options", "message"),
    [({"settings": {"stepz": 3}}, "stepz"), ({"settings": {"steps": 0}}, "greater than 0"), ({"device": "gpu"}, "gpu")],
)
def test_bad_option_is_named(options, message):
    with pytest.raises(GnbanError, match=message):
        Gnban(Options(**options))
