import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

from .shops import kinds, shop

ORIGIN = pd.Timestamp("2024-06-02")


def slow_shop(lift=1.0, seed=0):
    """Sales of 0.3 a day, with a price and a label that move nothing and a promotion that multiplies them."""
    rows, rng = shop(300, items=20), np.random.default_rng(seed)
    rows["price"] = rng.normal(2, 0.05, len(rows)).round(2)
    rows["promo"] = (rng.random(len(rows)) < 0.2).astype(float)
    rows["shelf"] = rng.choice(["top", "low"], len(rows))
    return rows.assign(units=rng.poisson(0.3 * lift ** rows["promo"]))


def layouts(rows, name):
    """The ways in which a column comes to have values only with a sale: sales, other tables and their entries."""
    sales, sold = rows[["store", "item", "date", "units"]], rows["units"] > 0
    own = rows.loc[sold, ["store", "item", "date", name]]
    filler = None if name == "shelf" else 0
    return {
        "till lines": (sales.assign(**{name: rows[name]})[sold | (rows["date"] == rows["date"].max())], {}, {}),
        "filled": (sales.assign(**{name: rows[name].where(sold, filler)}), {}, {}),
        "joined": (sales, {"more": own}, {}),
        "sparse": (sales, {"more": own[own[name] != 0]}, {"more": {"sparse": True}}),
    }


@pytest.mark.parametrize("layout", ["till lines", "filled", "joined", "sparse"])
@pytest.mark.parametrize("name", ["price", "promo", "shelf"])
def test_neither_the_past_nor_the_horizon_marks_a_sale(read, name, layout):
    rows = slow_shop()
    other = rows.assign(units=rows["units"].where(rows["date"] <= ORIGIN, slow_shop(seed=1)["units"]))
    histories = []
    for sales, others, tables in (layouts(table, name)[layout] for table in (rows, other)):
        histories.append(read(sales, others, ORIGIN, tables=tables, known=name, horizon=28).history(ORIGIN, 28))
    history, values = histories[0], histories[0].columns[0].dense()
    assert_array_equal(values, histories[1].columns[0].dense())
    assert (kinds(history), history.closed, np.isnan(values[:, -28:]).all()) == (["sold_only"], None, True)

    past, target = values[:, 40 : history.observed], history.target[:, 40:]
    assert target[:, 1:][np.diff(past) != 0].mean() == pytest.approx(0.3, abs=0.06)
    assert target[past > np.nanmean(past)].mean() == pytest.approx(0.3, abs=0.03)


def test_a_plan_for_the_future_is_kept(read):
    rows = slow_shop()
    rows["units"] = rows["units"].where(rows["date"] <= ORIGIN)
    price, *_ = read(rows[rows["units"] != 0], known="price").history(ORIGIN, 28).columns
    assert_array_equal(price.dense()[:, -28:], rows["price"].to_numpy(np.float32).reshape(40, -1)[:, -28:])


def test_a_column_that_all_series_share_is_taken_from_those_that_sold(read):
    rows = slow_shop()
    rows["holiday"] = rows["date"].dt.day % 9 == 0
    history = read(rows[rows["units"] > 0], origin=ORIGIN, known="holiday").history(ORIGIN, 28)
    assert (history.columns[0].dense() == (history.dates.day % 9 == 0)).all()
    assert kinds(history) == []


@pytest.mark.parametrize("lift", [1, 3, 40])
def test_a_real_promotion_is_left_alone_even_if_it_always_sells(read, lift):
    rows = slow_shop(lift)
    history = read(rows, origin=ORIGIN, known="promo").history(ORIGIN, 28)
    assert_array_equal(history.columns[1].dense().ravel(), rows["promo"])


def test_a_series_that_sells_every_open_day_keeps_its_values_in_a_backtest(read):
    rows = slow_shop().query("date.dt.day_of_week != 6")
    rows = rows.assign(units=rows["units"] + (rows["item"] == "i0")).query("units > 0")
    price, *_ = read(rows, origin=ORIGIN, known="price").history(ORIGIN, 6).columns
    expected = rows.query("item == 'i0' and store == 'North' and date > @ORIGIN")["price"][:6]
    assert_array_equal(price.dense()[0, -6:], expected.astype(np.float32))
    assert np.isnan(price.dense()[1, -6:]).all()


@pytest.mark.parametrize("mean", [0.5, 50])
def test_prices_that_are_listed_only_in_season_are_left_alone(read, mean):
    rows = shop(300, items=20, mean=mean)
    listed = rows["date"].dt.month.isin([9, 10, 4, 5, 6]) | (rows["item"] == "i0")
    prices = rows[listed].drop(columns="units").assign(price=2.0)
    panel = read(rows.assign(units=rows["units"] * listed), {"prices": prices}, ORIGIN, known="price")
    assert_array_equal(panel.history(ORIGIN, 28).columns[0].dense().ravel(), np.where(listed, 2, np.nan))
