import numpy as np
import pytest
import torch
from panels import shop_panel

from gnban_rdl.forecasters.gnban.paper.forecaster import Paper
from gnban_rdl.forecasters.gnban.training.stepper import Stepper
from gnban_rdl.forecasters.protocol import Options

pytestmark = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA GPU")

SMALL = {"epochs": 2, "batch_size": 16, "neighbours": 20, "precision": "float32"}


def model(device="cuda", **settings):
    return Paper(Options(recipe="paper", device=device, settings=SMALL | settings))


def forecast(gnban):
    gnban.fit(shop_panel())
    return gnban.predict(shop_panel()).mean


@pytest.mark.parametrize("cuda_graphs", [False, True])
@pytest.mark.filterwarnings("ignore:Synchronization debug mode")
def test_step_learns_without_waiting_for_the_gpu(cuda_graphs):
    gnban = model(cuda_graphs=cuda_graphs, precision="auto", batch_size=4)
    _, plan = gnban.prepare(shop_panel())
    step = Stepper(gnban.network, gnban.settings, gnban.device)
    windows = iter(plan.batches(0))
    for _ in range(5):
        step(next(windows), 1e-3)
    before = torch.nn.utils.parameters_to_vector(step.parameters)
    torch.cuda.set_sync_debug_mode("error")
    try:
        step(next(windows), 1e-3)
    finally:
        torch.cuda.set_sync_debug_mode("default")
    assert not before.equal(torch.nn.utils.parameters_to_vector(step.parameters))


@pytest.mark.parametrize("batch_size", [16, 4096])  # a large batch takes other kernels
def test_replayed_steps_train_as_eager_ones(batch_size):
    replayed, eager = (forecast(model(cuda_graphs=on, batch_size=batch_size)) for on in (True, False))
    np.testing.assert_allclose(replayed, eager, rtol=1e-2)


def test_graph_too_large_for_the_gpu_streams_to_the_same_forecast(monkeypatch):
    resident = forecast(model())
    monkeypatch.setattr(torch.cuda, "mem_get_info", lambda _: (0, 0))
    gnban = model()
    np.testing.assert_allclose(forecast(gnban), resident, rtol=1e-3)
    assert gnban.graph(shop_panel()).sales.is_cpu


@pytest.mark.parametrize(("trained", "loaded"), [("cuda", "cpu"), ("cpu", "cuda")])
def test_model_from_one_device_forecasts_the_same_on_the_other(trained, loaded):
    gnban = model(trained)
    expected = forecast(gnban)
    moved = Paper.restore(Options(recipe="paper", device=loaded), *gnban.state())
    np.testing.assert_allclose(moved.predict(shop_panel()).mean, expected, rtol=1e-3)
