import numpy as np
import pandas as pd
import pytest

from gnban_rdl.data.future import missing_rows, with_future
from gnban_rdl.data.spec import table_spec

from .shops import closed_ahead, kinds, shop


def shut(rows, when, zeros):
    return rows.assign(units=rows["units"].mask(when, 0)) if zeros else rows[~when]


@pytest.mark.parametrize("zeros", [False, True])
def test_one_store_shut_on_sundays_is_closed_then_and_the_other_is_not(read, zeros):
    rows = shop()
    panel = read(shut(rows, (rows["store"] == "North") & (rows["date"].dt.day_of_week == 6), zeros))
    assert (closed_ahead(panel, 14), closed_ahead(panel, 14, series=-1)) == (["2024-07-07", "2024-07-14"], [])
    history = panel.history(panel.origin, 0)
    assert history.closed[0].tolist() == (history.dates.day_of_week == 6).tolist()
    assert (kinds(panel), np.isnan(panel.target).sum()) == ([], 0)


def test_nights_are_closed_hours(read):
    rows = shop(24 * 21, mean=3, freq="h", end="2024-06-30 23:00")
    panel = read(rows[rows["date"].dt.hour.between(8, 19)], step="hour")
    assert panel.origin == pd.Timestamp("2024-06-30 19:00")
    assert [int(hour[11:13]) for hour in closed_ahead(panel, 24)] == [20, 21, 22, 23, *range(8)]
    assert kinds(panel) == []


@pytest.mark.parametrize("zeros", [False, True])
def test_dates_easter_and_thanksgiving_are_closed_where_they_fall_next(read, zeros):
    rows = shop(1000, items=2)
    days = ["2021-11-25", "2022-11-24", "2023-11-23", "2022-04-17", "2023-04-09", "2024-03-31"]
    when = rows["date"].isin(pd.to_datetime(days)) | rows["date"].dt.strftime("%m%d").isin(["1224", "1225"])
    panel = read(shut(rows, when, zeros))
    assert (closed_ahead(panel, 365), kinds(panel)) == (["2024-11-28", "2024-12-24", "2024-12-25", "2025-04-20"], [])


def test_one_closure_is_enough_on_a_holiday_of_the_country_but_not_on_another_day(read):
    rows = shop(364, items=2)
    rows = rows[~rows["date"].isin(pd.to_datetime(["2023-10-03", "2023-10-18"]))]
    assert closed_ahead(read(rows, country="DE"), 200) == ["2024-10-03"]
    assert closed_ahead(read(rows), 200) == []


def test_sundays_that_opened_last_advent_are_not_closed_this_advent(read):
    rows = shop(500, items=2, end="2024-11-23")
    advent = rows["date"].between("2023-12-01", "2023-12-18")
    panel = read(rows[(rows["date"].dt.day_of_week != 6) | advent])
    assert closed_ahead(panel, 42) == ["2024-11-24", "2024-12-22", "2024-12-29"]


def test_a_shop_that_began_to_close_on_sundays_is_closed_and_one_that_began_to_open_is_not(read):
    rows = shop(500, items=2)
    sunday, lately = rows["date"].dt.day_of_week == 6, rows["date"] > "2024-05-01"
    assert closed_ahead(read(rows[~(sunday & lately)]), 7) == ["2024-06-30"]
    assert closed_ahead(read(rows[~sunday | lately]), 7) == []


@pytest.mark.parametrize("mean", [0.05, 0.3, 1, 3])
def test_slow_sellers_are_neither_closed_nor_unknown_by_chance(load, mean):
    rows = shop(800, stores=range(40), items=1, mean=mean).drop(columns="item")
    panel = load(rows[rows["units"] > 0], id="store")
    assert panel.history(panel.origin, 364).feeds.closed[:, -364:].sum() <= 2  # of 14,560 days
    assert kinds(panel) == []


def test_a_flag_under_which_nothing_sells_closes_and_may_also_open_a_sunday(read):
    rows = shop(107, end="2024-07-07")
    rows["trading"] = ((rows["date"].dt.day_of_week != 6) & (rows["date"] != "2024-07-02")) | (
        rows["date"] > "2024-07-06"
    )
    rows["promo"] = np.random.default_rng(1).random(len(rows)) < 0.3
    rows["units"] = (rows["units"] * rows["trading"]).where(rows["date"] <= "2024-06-30")
    panel = read(rows, known=["trading", "promo"])
    assert (panel.closing, closed_ahead(panel, 7), kinds(panel)) == ({"trading": 0}, ["2024-07-02"], [])


@pytest.mark.parametrize(("name", "keys"), [("Open", {"known": "Open"}), ("lit", {"open": "lit"})])
def test_open_closes_though_it_was_never_off_before(read, name, keys):
    history = (panel := read(shop(30).assign(**{name: 1}), **keys)).history(panel.origin, 2)
    spec = table_spec(None, ["store", "item"], "date", "units", 2, **keys)
    plan = pd.DataFrame({"store": ["North"], "date": ["2024-07-02"], name: [0]})
    assert history.closed is None
    assert with_future(spec, history, plan).closed[:, -2:].tolist() == [[False, True]] * 6 + [[False, False]] * 6


def test_a_table_of_closures_alone_leaves_the_other_days_open(read):
    closures = {"closures": "store,date,open\nNorth,2024-07-02,0\n"}
    panel = read(shop(30), closures, tables={"closures": {"sparse": True}}, open="open", horizon=3)
    assert (closed_ahead(panel, 3), closed_ahead(panel, 3, series=-1)) == (["2024-07-02"], [])


def test_a_series_is_closed_after_its_last_selling_day_and_needs_no_future_values(read):
    items = "item,last\ni0,2024-07-01\ni1,\ni2,9999-12-31\ni3,2024-06-30\n"
    keys = {"ends": "last", "known": "price"}
    panel = read(shop(30, ["North"], 4).assign(price=1.0), {"items": items}, **keys)
    history = panel.history(panel.origin, 2)
    assert history.closed[:, -2:].tolist() == [[False, True], [False, False], [False, False], [True, True]]
    assert (history.ended.tolist(), list(panel.static)) == ([False, False, False, True], ["store", "item"])
    spec = table_spec(None, ["store", "item"], "date", "units", 2, **keys)
    assert missing_rows(spec, history)["item"].tolist() == ["i0", "i1", "i1", "i2", "i2"]


def test_a_delisted_item_without_a_plan_is_closed_and_a_selling_one_still_needs_its_price(read):
    rows = shop(100, ["North"], 3, end="2024-07-02").assign(price=2.0)
    rows["units"] = rows["units"].where(rows["date"] <= "2024-06-30")
    last = rows["item"].map({"i0": "2024-06-20", "i1": "2024-06-30", "i2": "2024-07-02"})
    history = (panel := read(rows[rows["date"] <= last], known="price")).history(panel.origin, 2)
    spec = table_spec(None, ["store", "item"], "date", "units", 2, known="price")
    assert (history.ended.tolist(), kinds(history)) == ([True, False, False], ["ended"])
    assert missing_rows(spec, history)["item"].tolist() == ["i1", "i1"]
    relisted = with_future(spec, history, pd.DataFrame({"item": ["i0"], "price": [3]}))
    assert (relisted.closed, kinds(relisted)) == (None, [])
