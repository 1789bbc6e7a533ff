import numpy as np
import pandas as pd
import pytest
import torch
from torch_frame import stype

import gnban_rdl
from examples.relbench_graphsage import train
from gnban_rdl.relbench_io.dataset import ForecastDataset
from gnban_rdl.relbench_io.task import ForecastTask, TotalTask

pytestmark = pytest.mark.filterwarnings("ignore:The given NumPy array is not writable")


@pytest.fixture
def task(spec, panel):
    return ForecastTask(ForecastDataset(spec, panel))


def days(seconds):
    return pd.to_datetime(seconds.numpy(), unit="s").day.tolist()


def test_batch_has_a_node_and_two_edges_for_each_sale_before_its_seed(task):
    [batch] = task.loader("val", neighbours=21)
    assert batch.validate()
    assert days(batch["series"].seed_time) == [30, 30, 30]
    assert days(batch["sales"].time) == [*range(9, 30), *range(9, 30), *range(11, 30)]  # c starts on the 11th
    sales, series = batch["sales", "f2p_series_id", "series"].edge_index
    assert (sales.tolist(), series.tolist()) == (list(range(61)), [0] * 21 + [1] * 21 + [2] * 19)
    assert batch["series", "rev_f2p_series_id", "sales"].edge_index.tolist() == [series.tolist(), sales.tolist()]
    assert batch["series"].y.tolist() == [[71, 70, 69], [171, 170, 169], [271, 270, 269]]


def test_frames_hold_the_attributes_the_sales_and_the_events(task, panel):
    [batch] = task.loader("val", neighbours=29)
    assert batch["series"].tf.get_col_feat("store")[:, 0].tolist() == [0, 0, 1]
    logs = np.log1p(panel.target[:3, :29])
    expected = (logs - np.nanmean(logs)) / np.nanstd(logs)
    np.testing.assert_allclose(batch["sales"].tf.get_col_feat("sales")[:, 0], expected[~np.isnan(logs)], atol=1e-4)
    events = batch["sales"].tf.feat_dict[stype.multicategorical]
    assert events.offset.diff().nonzero()[:, 0].tolist() == [5, 29 + 5]


def test_shuffled_rows_keep_their_labels(task):
    total = TotalTask(task.dataset)
    batches = [batch["series"] for batch in total.loader("train", batch_size=4, shuffle=True)]
    rows, labels = (torch.cat([batch[name] for batch in batches]).tolist() for name in ("input_id", "y"))
    assert sorted(rows) == list(range(11))
    assert labels == total.get_table("train").df["target"][rows].tolist()


def test_test_batches_have_no_labels(task):
    [batch] = task.loader("test")
    assert "y" not in batch["series"]
    assert days(batch["sales"].time.max()[None]) == [1]


def test_example_trains_relbenchs_graphsage_to_beat_one_mean_for_all():
    shop = gnban_rdl.simulate(stores=1, items=12, days=140, horizon=7)
    task = gnban_rdl.relbench_task(shop.spec, shop.tables)
    labels = task.labels("test")
    assert train(task, epochs=4)["mae"] < 0.8 * np.nanmean(np.abs(labels - np.nanmean(labels)))


def test_example_trains_on_one_hourly_series_without_ids():
    sales = pd.DataFrame({"hour": pd.date_range("2024-01-01", periods=900, freq="h"), "units": 3})
    task = gnban_rdl.relbench_task(sales, time="hour", target="units", horizon=2, step="hour")
    assert train(task, epochs=40)["mae"] < 1
