from dataclasses import replace

import numpy as np
import pytest
from panels import column, make_panel, shop_panel
from pretrained import fitted

import gnban_rdl as gnban

DAYS, HORIZON = 420, 14


def priced(elasticities, moves=0.2, seed=0):
    """A series for each elasticity, with weekly prices around 2."""
    rng = np.random.default_rng(seed)
    count = len(elasticities)
    price = 2 * np.exp(np.reshape(moves, (-1, 1)) * rng.standard_normal((count, (DAYS + HORIZON) // 7)))
    sales = rng.poisson(40 * (price.repeat(7, 1)[:, :DAYS] / 2) ** np.array(elasticities)[:, None])
    panel = make_panel(sales, HORIZON, columns=[column("price", price, count, every=7)])
    return replace(panel, price="price", signs={"price": -1}).history(panel.origin, HORIZON)


def scaled(history, name, factor, series=slice(None)):
    """With the horizon's values of a column multiplied by `factor`."""
    old = next(each for each in history.columns if each.name == name)
    values = old.dense()
    values[series, history.observed :] *= factor
    new = replace(old, values=values, row=np.arange(len(history)), slot=np.arange(values.shape[1]))
    return replace(history, columns=tuple(new if each is old else each for each in history.columns))


def elasticities(model, history, series=slice(None)):
    before, after = (model.predict(scaled(history, "price", factor, series), ()).mean.sum(1) for factor in (1, 0.9))
    return np.log(after / before) / np.log(0.9)


def test_each_series_gets_its_own_elasticity():
    history = priced([-0.5, -1, -2, -3])
    np.testing.assert_allclose(elasticities(fitted(history, neighbours=False), history), [-0.5, -1, -2, -3], rtol=0.2)


def test_price_that_never_moved_takes_the_others_elasticity_and_says_so():
    history = priced([-2] * 8, moves=[0] + [0.2] * 7)
    model = fitted(history, neighbours=False)
    assert elasticities(model, history)[0] == pytest.approx(-2, rel=0.15)
    assert model.predict(history).own_evidence["price"][0] < 0.01


def test_higher_price_never_sells_more_and_a_cent_is_a_small_step():
    history = priced([1, 0.5, 0, -2])  # the first two really sell more when they cost more
    model = fitted(history, steps=5)
    factors = (0.01, 0.5, 0.995, 1, 1.005, 2, 100)
    means = np.array([model.predict(scaled(history, "price", factor), ()).mean for factor in factors])
    assert (means[1:] <= means[:-1] * (1 + 1e-5)).all()
    np.testing.assert_allclose(means[4], means[3], rtol=0.02)


def test_signed_column_keeps_its_sign_against_the_data():
    rng = np.random.default_rng(0)
    advert = rng.random((3, 214)) < 0.3
    panel = make_panel(rng.poisson(50 - 20 * advert[:, :200]), 14, columns=[column("advert", advert, 3)])
    for sign, least, most in ((0, 0.55, 0.67), (1, 1, 1.03)):
        history = replace(panel, signs={"advert": sign}).history(panel.origin, 14)
        effect, on = fitted(history).predict(history).effects["advert"], advert[:, 200:]
        assert least <= effect[on].mean() / effect[~on].mean() <= most


def test_own_and_cross_elasticities_of_the_simulator_are_recovered():
    shop = gnban.simulate(stores=3)
    weeks = shop.tables["prices"].merge(
        shop.truth, left_on=["store", "item", "week"], right_on=["store", "item", "date"]
    )
    weeks = weeks[weeks["item"] == "I01"]
    true_elasticity = np.polyfit(np.log(weeks["price_x"]), np.log(weeks["price_y"]), 1)[0]
    panel = shop.panel()
    history = panel.history(panel.origin, 28)
    model, one_item = fitted(history), (history.keys["item"] == "I01").to_numpy()
    aisle = (history.static["department"] == "bakery").to_numpy() & ~one_item
    found = elasticities(model, history, one_item)
    assert found[one_item].mean() == pytest.approx(true_elasticity, rel=0.2)
    assert (found[aisle] > 0).all()
    assert found[~aisle & ~one_item] == pytest.approx(0, abs=1e-4)
    all_but_one = elasticities(model, history, ~one_item)
    assert all_but_one[one_item].mean() == pytest.approx(0.4, rel=0.2)


def test_promotion_that_doubles_sales_is_credited_with_doubling_them():
    history = shop_panel(series=12, days=280)
    promoted = history.columns[1].dense(slice(history.observed, None)) == 1
    effect = fitted(history).predict(history).effects["promo"]
    assert effect[promoted].mean() / effect[~promoted].mean() == pytest.approx(2, rel=0.06)


@pytest.mark.parametrize("factor", [0.05, 30])
def test_very_large_effect_is_found_in_full(factor):
    rng = np.random.default_rng(0)
    sale = rng.random((3, 314)) < 0.15
    panel = make_panel(rng.poisson(60 * factor ** sale[:, :300]), 14, columns=[column("sale", sale, 3)])
    history = panel.history(panel.origin, 14)
    mean, on = fitted(history).predict(history).mean, sale[:, 300:]
    assert mean[on].mean() / mean[~on].mean() == pytest.approx(factor, rel=0.15)


def test_many_columns_that_do_nothing_add_little_noise():
    rng = np.random.default_rng(0)
    columns = [column(f"x{n}", rng.normal(size=(4, 134)), 4) for n in range(25)]
    panel = make_panel(rng.poisson(50, (4, 120)), 14, columns=columns)
    history = panel.history(panel.origin, 14)
    assert np.log(fitted(history).predict(history).parts["drivers"]).std() < 0.085  # the sales' own noise is 0.14


def test_rare_event_and_the_day_before_it_are_learnt_from_three_times():
    event = np.isin(np.arange(514), [100, 230, 410, 505])
    mean = 60 * np.where(event, 0.3, np.where(np.roll(event, -1), 2, 1))
    sales = np.random.default_rng(0).poisson(mean[:500], (5, 500))
    labels = column("event", event, 5, kind="categorical", labels=("none", "storm"))
    panel = make_panel(sales, 14, columns=[labels])
    history = panel.history(panel.origin, 14)
    np.testing.assert_allclose(fitted(history).predict(history).effects["event"][0], mean[500:] / 60, rtol=0.12)


def test_vacation_that_once_followed_an_event_is_not_taken_for_its_effect():
    event = np.isin(np.arange(314), [150, 302])
    sales = np.random.default_rng(0).poisson(60, (5, 300))
    sales[:, 153:157] = 1
    panel = make_panel(sales, 14, columns=[column("event", event, 5, kind="categorical", labels=("none", "fair"))])
    history = panel.history(panel.origin, 14)
    assert fitted(history).predict(history).mean.min() > 24


def test_holiday_is_named_in_its_part():
    panel = make_panel(np.full((2, 350), 9), 14, first="2023-01-01")
    history = replace(panel, countries=np.array(["DE-BY", "US"], object)).history(panel.origin, 14)
    found = fitted(history).predict(history)
    assert "holiday" in found.effects
    assert [list(row[8:10]) for row in found.holidays] == [
        ["Christmas Day", "Second Day of Christmas"],
        ["Christmas Day", ""],
    ]


def test_week_of_a_holiday_keeps_its_name_in_a_year_with_a_day_off_in_lieu():
    panel = make_panel(np.full((1, 98), 9), 1, "week", first="2010-02-05")  # Christmas 2011 was a Sunday
    history = replace(panel, countries=np.array(["US"], object)).history(panel.origin, 1)
    assert fitted(history).predict(history).holidays[0, 0] == "Christmas Day"


def test_changed_future_price_moves_only_the_drivers():
    history = shop_panel()
    model = fitted(history, steps=3)
    before, after = model.predict(history), model.predict(scaled(history, "promo", 0))
    moved = [name for name, part in after.parts.items() if not np.allclose(part, before.parts[name], rtol=1e-5)]
    assert moved == ["drivers"]
