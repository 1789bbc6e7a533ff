import json
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import torch
from panels import make_panel, shop_panel
from pretrained import fitted, forecast_of
from torch_frame import TensorFrame, stype
from torch_frame.data.stats import StatType
from torch_frame.nn import EmbeddingEncoder

import gnban_rdl as gnban
from gnban_rdl.data.step import Step
from gnban_rdl.errors import GnbanError
from gnban_rdl.forecasters.gnban.default import preparing, pretrain
from gnban_rdl.forecasters.gnban.default.forecaster import Pretrained
from gnban_rdl.forecasters.gnban.default.graph import Graph, GroupNodes
from gnban_rdl.forecasters.gnban.default.groups import Groups
from gnban_rdl.forecasters.gnban.default.named import NamedLinear
from gnban_rdl.forecasters.gnban.default.preparing import Prepared
from gnban_rdl.forecasters.gnban.default.weights import SHIPPED, read_weights
from gnban_rdl.forecasters.gnban.default.windows import sample
from gnban_rdl.forecasters.protocol import Options


@pytest.fixture(scope="module")
def shop():
    history = shop_panel(series=12, days=420)
    model = fitted(history, steps=10)
    return history, model, model.predict(history, explain=True)


def test_parts_multiply_to_the_forecast_and_effects_to_the_drivers(shop):
    *_, found = shop
    assert list(found.parts) == ["level", "trend", "seasonal", "generic", "drivers"]
    assert set(found.effects) == {"price", "promo", "event", "neighbours"}
    np.testing.assert_allclose(np.prod(list(found.parts.values()), 0), found.mean, rtol=1e-5)
    np.testing.assert_allclose(np.prod(list(found.effects.values()), 0), found.parts["drivers"], rtol=1e-5)


def test_attention_sums_to_one_over_nodes_that_tile_the_past(shop):
    *_, found = shop
    for weights in found.attention.values():
        np.testing.assert_allclose(weights.sum(1), 1, rtol=1e-4)
    oldest, newest = found.node_lags.T
    assert newest[-1] == 1
    assert (newest[:-1] == oldest[1:] + 1).all()


def test_attention_leaves_out_the_time_before_a_new_level():
    sales = np.random.default_rng(0).poisson(np.where(np.arange(300) < 286, 20, 200), (1, 300))
    panel = make_panel(sales)
    history = panel.history(panel.origin, 7)
    found = fitted(history).predict(history, explain=True)
    assert found.attention["trend"][0, found.node_lags[:, 0] <= 14].sum() > 0.8


def test_restored_model_forecasts_the_same(shop):
    history, model, found = shop
    description, arrays = model.state()
    again = Pretrained.restore(Options(), json.loads(json.dumps(description)), arrays).predict(history)
    np.testing.assert_array_equal(again.distribution.knots, found.distribution.knots)


def test_chunks_change_nothing(shop, monkeypatch):
    history, model, found = shop
    monkeypatch.setattr(preparing, "CHUNK_CELLS", 2_000)
    np.testing.assert_allclose(model.predict(history).mean, found.mean, rtol=1e-4)


def test_no_weight_has_a_shape_that_depends_on_the_data(shop):
    shapes = {name: weights.shape for name, weights in shop[1].network.state_dict().items()}
    assert shapes == {name: weights.shape for name, weights in read_weights()[1].items()}
    assert SHIPPED.stat().st_size < 5e6


def test_window_reads_nothing_from_its_seed_on(shop):
    history, model, _ = shop
    prepared, seed = Prepared(history, model.schema, model.effects), 380
    windows = []
    for later in (1, 50):
        graph = prepared.graph(slice(None))
        sales = prepared.sales * np.where(np.arange(history.observed) < seed, 1, later).astype(np.float32)
        graph = Graph(sales, graph.drivers.numpy(), prepared.nodes * 0, graph.groups, history.dates)
        windows.append(sample(graph, torch.arange(12), torch.full((12,), seed), torch.arange(7).expand(12, -1)))
    network = model.network
    torch.testing.assert_close(network(windows[0]).log_mean, network(windows[1]).log_mean)


def test_group_nodes_do_not_tell_how_much_a_series_sells_later():
    rng = np.random.default_rng(0)
    sales, dates, nodes = rng.poisson(9, (6, 200)).astype("f4"), make_panel([[0] * 200]).dates, np.ones((6, 4), int)
    sales[:, :150] = sales[0, :150]  # so that the members' weights cannot matter
    windows = []
    for later in (1, 50):
        sales[0, 150:] *= later
        groups = GroupNodes(Groups.empty(2, 200).add(sales, nodes * [1, 0, 0, 0]), Step.DAY, dates)
        graph = Graph(sales, np.zeros((6, 207), "f4"), nodes, groups, dates)
        windows.append(sample(graph, torch.tensor([0]), torch.tensor([150]), torch.arange(7)[None]))
    torch.testing.assert_close(windows[0].groups, windows[1].groups, atol=1e-3, rtol=0)


def test_fine_tuning_that_hurts_on_the_held_out_window_is_undone():
    history = shop_panel()
    ruined = fitted(history, steps=8, learning_rate=0.03)
    assert ruined.training["kept"] == 0
    np.testing.assert_allclose(ruined.predict(history).mean, forecast_of(history).mean, rtol=1e-5)


def test_fine_tuning_learns_what_no_simulated_retailer_does():
    sales = np.random.default_rng(0).poisson(np.where(np.arange(200) % 2 == np.arange(40)[:, None] % 2, 60, 5))
    sales = np.where(np.arange(200) % 4 < 2, sales, sales[:, ::-1])
    panel = make_panel(sales, 3)
    training = fitted(panel.history(panel.origin, 3), steps=40).training
    assert training["held_out_error"] < 0.9 * training["pretrained_error"]


def test_attributes_are_embedded_as_torch_frame_does(shop):
    history, model, _ = shop
    encoder = model.network.encoder
    words = model.schema.attributes.words(history).static
    assert words.unique().tolist() == [-1, 0, 1]  # only the two regions have enough series
    table = torch.randn_like(encoder.attributes)
    library = EmbeddingEncoder(table.shape[1], [{StatType.COUNT: (list(range(len(table))), [])}], stype.categorical)
    library.emb.weight.data[1:] = table
    frame = TensorFrame({stype.categorical: words.reshape(-1, 1)}, {stype.categorical: ["word"]})
    theirs = library(frame.feat_dict[stype.categorical]).view(*words.shape, -1).sum(1)
    torch.testing.assert_close(encoder.embedded(table, words), theirs)


def test_new_input_leaves_saved_weights_as_they_were():
    old, new = NamedLinear({"sales": 2, "noise": 1}, 4), NamedLinear({"noise": 1, "weather": 3, "sales": 2}, 4)
    new.load_state_dict(old.state_dict())
    sales, noise, weather = torch.randn(2), torch.randn(1), torch.randn(3)
    torch.testing.assert_close(new(torch.cat([noise, weather, sales])), old(torch.cat([sales, noise])))


def test_data_without_a_column_of_the_fit_is_refused(shop):
    history, model, _ = shop
    with pytest.raises(GnbanError, match="trained with price"):
        model.predict(replace(history, columns=history.columns[1:]))


@pytest.mark.parametrize("model", ["base-graph", "gnban-3q"])
def test_other_heads_forecast_near_the_truth_but_not_the_same(model):
    history = shop_panel()
    theirs, ours = (fitted(history, model=name).predict(history).mean for name in (model, "gnban"))
    np.testing.assert_allclose(theirs, ours, rtol=0.2)
    assert not np.allclose(theirs, ours, rtol=1e-4)


def test_pretraining_gives_the_same_weights_from_the_same_seed(tmp_path, monkeypatch):
    monkeypatch.setattr(pretrain, "RETAILERS", 2)
    monkeypatch.setattr(pretrain, "ROUND", 2)
    for name, seed in (("first", 1), ("again", 1), ("other", 2)):
        pretrain.pretrain(tmp_path / name, seed, steps=2, device="cpu")
    first, again, other = ((tmp_path / name).read_bytes() for name in ("first", "again", "other"))
    assert first == again != other


def test_model_stored_in_format_2_gives_the_forecast_that_it_gave_when_written():
    stored = Path(__file__).parents[2] / "stored"
    expected = pd.read_csv(stored / "format-2" / "expected.csv", parse_dates=["date"])
    sales = pd.read_parquet(stored / "format-1" / "day" / "sales.parquet")
    forecast = gnban.predict(stored / "format-2" / "model", sales, device="cpu")[expected.columns]
    pd.testing.assert_frame_equal(forecast, expected, check_dtype=False, check_categorical=False, rtol=1e-3, atol=1e-4)
