import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

from .shops import kinds, shop


def unknown(panel, series=0):
    return panel.dates[: panel.observed][np.isnan(panel.target[series])].strftime("%m-%d").tolist()


def test_a_stores_missing_days_are_unknown_and_an_items_are_zero(read):
    rows = shop()
    days = rows["date"].between("2024-05-13", "2024-05-14")
    panel = read(rows[~(days & ((rows["store"] == "North") | (rows["item"] == "i5")))])
    assert (unknown(panel), unknown(panel, -1)) == (["05-13", "05-14"], [])
    (finding,) = panel.findings
    assert (finding.kind, finding.count, finding.examples) == ("gap", 2, ("store North, 2024-05-13 to 2024-05-14",))
    assert panel.recorded[0, -49:-47].tolist() == [0, 0]


@pytest.mark.parametrize("zeros", [False, True])
def test_a_late_feed_is_unknown_whether_it_is_absent_or_filled_with_zeros(read, zeros):
    rows = shop()
    late = (rows["store"] == "North") & (rows["date"] > "2024-06-27")
    panel = read(rows.assign(units=rows["units"].mask(late, 0)) if zeros else rows[~late])
    assert (unknown(panel), unknown(panel, -1), kinds(panel)) == (["06-28", "06-29", "06-30"], [], ["late_feed"])


@pytest.mark.parametrize(("first", "kind"), [("2024-06-29", "late_feed"), ("2024-05-13", "gap")])
def test_where_most_rows_are_missing_for_two_days_those_are_unknown_and_the_others_stay(read, first, kind):
    rows, days = shop(), pd.date_range(first, periods=2)
    panel = read(rows[~(rows["date"].isin(days) & (rows["item"] != "i0"))])
    assert (unknown(panel), unknown(panel, 1), kinds(panel)) == ([], days.strftime("%m-%d").tolist(), [kind])


@pytest.mark.parametrize("last", ["2024-04-30", "2024-06-15"])
def test_most_of_a_range_delisted_at_once_sells_zero(read, last):
    rows = shop()
    panel = read(rows[(rows["date"] <= last) | (rows["item"] == "i0")])
    assert (np.isnan(panel.target).sum(), kinds(panel)) == (0, [])


@pytest.mark.parametrize("freq", ["W-MON", "MS", "QS"])
def test_a_store_is_late_by_one_long_step(read, freq):
    rows = shop(24, freq=freq)
    panel = read(rows[(rows["date"] < rows["date"].max()) | (rows["store"] == "South")])
    assert (np.isnan(panel.target[:, -1]).tolist(), kinds(panel)) == ([True] * 6 + [False] * 6, ["late_feed"])


def test_a_late_feed_after_a_closed_day_is_not_taken_for_a_closure(read):
    rows = shop(end="2024-07-03")
    rows["open"] = rows["date"].dt.day_of_week != 6
    rows = rows.assign(units=rows["units"] * rows["open"])[(rows["store"] == "South") | (rows["date"] <= "2024-06-30")]
    assert unknown(read(rows, known="open")) == ["07-01", "07-02", "07-03"]


def test_a_store_that_stopped_long_ago_and_an_item_delisted_everywhere_sell_zero(read):
    rows = shop(stores=list("ABC"))
    gone = ((rows["store"] == "A") & (rows["date"] > "2024-04-30")) | (
        (rows["item"] == "i0") & (rows["date"] > "2024-06-25")
    )
    panel = read(rows[~gone])
    assert (np.isnan(panel.target).sum(), kinds(panel)) == (0, [])


def test_a_closure_for_each_winter_stays_zero(read):
    rows = shop(900, items=2)
    panel = read(rows[~rows["date"].dt.month.isin([2, 3])])
    assert (np.isnan(panel.target).sum(), kinds(panel)) == (0, [])


def test_the_store_is_found_by_its_name_or_as_the_coarser_id_or_is_given(load):
    rows = shop(20)
    assert load(rows.rename(columns={"store": "BranchID"}), id=["item", "BranchID"]).store == "BranchID"
    assert load(rows.rename(columns={"store": "x", "item": "y"}), id=["y", "x"]).store == "x"
    single = rows.assign(item=rows["store"] + rows["item"]).rename(columns={"store": "till"})
    assert (load(single).store, load(single, store="till").store) == (None, "till")


def test_a_check_can_be_turned_off(read):
    rows = shop()
    panel = read(rows[rows["date"] != "2024-06-12"], as_is="gap")
    assert (panel.target[:, -19].tolist(), kinds(panel)) == ([0] * 12, [])


@pytest.mark.parametrize(("freq", "share"), [("W-MON", 1 / 7), ("W-MON", 4 / 7), ("MS", 0.5), ("D", 0.3)])
def test_a_partial_last_step_is_unknown_and_stays_the_origin(read, freq, share):
    rows = shop(40 if freq != "D" else 100, mean=500, freq=freq)
    last = rows["date"] == rows["date"].max()
    panel = read(rows.assign(units=rows["units"].mask(last, rows["units"] * share)))
    assert (panel.origin, np.isnan(panel.target).sum(0)[-2:].tolist()) == (rows["date"].max(), [0, 12])
    assert kinds(panel) == kinds(panel.history(panel.origin, 2)) == ["partial_step"]
    assert kinds(panel.history(panel.dates[-2], 2)) == []


def test_a_drop_that_began_earlier_or_came_last_year_too_is_demand(read):
    rows = shop(80, mean=500, freq="W-MON")
    dates = rows["date"].unique()
    for low in (dates[-2:], dates[[-53, -1]]):
        assert kinds(read(rows.assign(units=rows["units"].mask(rows["date"].isin(low), 100)))) == []


@pytest.mark.parametrize("seed", range(4))
def test_a_history_is_the_same_whether_or_not_later_rows_exist(read, seed):
    rng = np.random.default_rng(seed)
    rows = shop(800, items=5, seed=seed)
    rows = rows[(rows["date"].dt.strftime("%m%d") != "0815") & (rows["date"].dt.day_of_week != seed)]
    origin = pd.Timestamp("2023-06-02") + pd.Timedelta(weeks=int(rng.integers(8)))
    silent = origin + pd.to_timedelta(np.arange(-3, rng.integers(60)), "D")
    rows = rows[~((rows["store"] == "North") & rows["date"].isin(silent))]
    whole, cut = read(rows).history(origin, 90), read(rows[rows["date"] <= origin]).history(origin, 90)
    assert_array_equal(whole.target, cut.target)
    assert_array_equal(whole.closed, cut.closed)
    assert whole.findings == cut.findings
    assert kinds(cut)[-1] == "late_feed"
