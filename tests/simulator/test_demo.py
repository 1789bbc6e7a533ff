import numpy as np
import pandas as pd
import pytest

from gnban_rdl.api.registry import open_task
from gnban_rdl.errors import GnbanError
from gnban_rdl.simulator.demo import simulate

KEYS = ["store", "item", "date"]


@pytest.fixture(scope="module")
def retailer():
    return simulate(stores=3, items=20)


def test_same_seed_gives_same_tables_and_another_seed_other_sales():
    first, again, other = (simulate(seed=seed, stores=1, items=3, days=60).tables for seed in (1, 1, 2))
    assert all(first[name].equals(again[name]) for name in first)
    assert not first["sales"].equals(other["sales"])


def test_truth_is_the_product_of_its_factors(retailer):
    factors = retailer.truth[["level", "trend", "weekly", "yearly", "price", "neighbours", "promotion", "event"]]
    np.testing.assert_allclose(factors.prod(axis=1), retailer.truth["mean"], rtol=1e-5)


@pytest.mark.parametrize("factor", ["trend", "weekly", "yearly", "price", "promotion", "event"])
def test_where_a_factor_is_high_sales_rise_by_that_factor(retailer, factor):
    rows = retailer.tables["sales"].merge(retailer.truth, on=KEYS).query(f"not out_of_stock and {factor} > 1.05")
    without = (rows["mean"] / rows[factor]).sum()
    assert rows["units"].sum() / without == pytest.approx(rows["mean"].sum() / without, rel=0.04)
    assert rows["units"].sum() > 1.04 * without


def test_promotion_table_lists_exactly_the_days_with_a_promotion_effect(retailer):
    rows = retailer.tables["sales"].merge(retailer.truth, on=KEYS)
    listed = rows.merge(retailer.tables["promotions"], on=KEYS, how="left", indicator=True)["_merge"] == "both"
    assert listed.equals(rows["promotion"] != 1)


def test_stock_outs_and_days_before_launch_are_unknown_in_the_panel(retailer):
    sales, panel = retailer.tables["sales"], retailer.panel()
    assert sales["out_of_stock"].any()
    assert sales.loc[sales["out_of_stock"], "units"].sum() == 0
    assert len(sales) < panel.target.size
    assert np.isfinite(panel.target).sum() == (~sales["out_of_stock"]).sum()


def test_known_columns_reach_one_horizon_past_the_last_sale(retailer):
    panel = retailer.panel()
    future = {c.name: c.dense(slice(panel.observed, None)) for c in panel.columns if c.known}
    assert set(future) == {"price", "promotion", "event"}
    assert future["price"].shape == (60, 28)
    assert (future["price"] > 0).all()
    assert set(np.unique(future["promotion"])) == {0, 1}


def test_written_files_load_as_the_tables_in_memory_do(tmp_path):
    simulate(tmp_path, seed=9, stores=1, items=2, days=40)
    retailer = simulate(tmp_path, stores=2, items=10, days=120)
    read, held = open_task(tmp_path / "task.yaml").panel(), retailer.panel()
    np.testing.assert_array_equal(read.target, held.target)
    pd.testing.assert_frame_equal(read.static, held.static)


def test_folder_with_real_sales_is_refused_and_kept(tmp_path):
    (tmp_path / "sales.csv").write_text("mine")
    with pytest.raises(GnbanError, match=r"sales\.csv exists"):
        simulate(tmp_path)
    assert (tmp_path / "sales.csv").read_text() == "mine"


@pytest.mark.parametrize(
    "size", [{"stores": 0}, {"days": 5}, {"items": 10**9}, {"seed": -1}, {"horizon": 800, "days": 900}]
)
def test_impossible_size_is_refused(size):
    with pytest.raises(GnbanError):
        simulate(**size)
