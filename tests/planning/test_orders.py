import numpy as np
import pandas as pd
import pytest
from curves import curve_model
from laws import bells, paths_of

from gnban_rdl import GnbanError
from gnban_rdl.api.deciding import elasticity, order
from gnban_rdl.errors import GnbanWarning
from gnban_rdl.forecasters.baselines import Mean
from gnban_rdl.forecasters.protocol import Options
from gnban_rdl.planning.orders import Policy, order_sizes, order_up_to

STOCK = pd.DataFrame({"store": list("aabb"), "item": ["007", "tea"] * 2, "on_hand": [100, 2000, -5, 0]})


@pytest.fixture(scope="module")
def model():
    return curve_model()


def test_when_days_are_independent_and_normal_then_the_safety_stock_is_the_textbooks():
    policy = Policy(np.array([5, 3, 2.5]), np.array([2, 1, 0]), np.array([0.95, 0.8, 0.999]))
    found = order_up_to(paths_of(bells(3, 14)), policy)
    assert found["demand"] == pytest.approx([700, 400, 250])
    assert found["safety_stock"] == pytest.approx([1.645 * 10 * 7**0.5, 0.842 * 10 * 2, 3.09 * 10 * 1.5], rel=0.08)


def test_when_stock_is_short_then_the_order_is_the_fewest_packs_that_reach_the_level():
    position, pack = np.array([4, 8, 25, 7.5, 7.5, 19.7, np.nan]), np.array([6, 6, 6, np.nan, np.nan, 0.1, 6])
    whole = np.array([True, True, True, True, False, False, True])
    found = order_sizes(np.full(7, 20), position, pack, whole)
    assert found == pytest.approx([18, 12, 0, 13, 12.5, 0.3, np.nan], nan_ok=True)


def test_when_the_settings_are_columns_then_each_series_has_its_own(model, tmp_path):
    text = "Store;Item;On hand;OnOrder;Pack size;goal\nb;tea;0;;;50%\nb;007;-5;50;12;99%\na;tea;2000;0;6;95%\n"
    (tmp_path / "stock.csv").write_text(text + "a;007;100;20;1;90%\nc;tea;1;1;1;50%\n")
    found = order(model, lead_time="lead", service="goal", stock=tmp_path / "stock.csv")
    assert found["service"].tolist() == [0.9, 0.95, 0.99, 0.5]
    assert found["demand"].tolist() == pytest.approx([300, 300, 500, 500])
    assert found["safety_stock"].tolist() == pytest.approx([1.28 * 17.3, 1.645 * 17.3, 2.33 * 22.4, 0], abs=9)
    level = found["order_up_to"]
    assert found["order"].tolist() == [level[0] - 120, 0, np.ceil((level[2] - 45) / 12) * 12, level[3]]


def test_when_a_series_is_not_in_the_stock_table_then_its_order_is_empty(model):
    with pytest.warns(GnbanWarning, match="no on_hand for store a, item 007"):
        found = order(model, lead_time=2, stock=STOCK[1:])
    assert found["order"].isna().tolist() == [True, False, False, False]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"lead_time": 12, "review": 7}, "come to 19 days, and the model forecasts 14"),
        ({"lead_time": -1}, "cannot be negative"),
        ({"lead_time": 0, "review": 0}, "both be zero"),
        ({"lead_time": "led"}, "neither a number nor one of the columns"),
        ({"lead_time": "family"}, "which is not a number"),
        ({"lead_time": float("nan")}, "neither a number"),
        ({"service": 1}, "at most 0.999"),
        ({"stock": STOCK.drop(columns="on_hand")}, "needs a column on_hand"),
        ({"stock": STOCK.drop(columns="item")}, "no column 'item'"),
        ({"stock": STOCK.assign(store="z")}, "no row for any series"),
        ({"stock": STOCK.assign(store="a")}, "two rows for store a, item 007 and 1 more"),
        ({"stock": STOCK.assign(pack_size=0)}, "pack_size of zero"),
        ({"stock": STOCK.assign(days=[1, 2, None, 3]), "lead_time": "days"}, "no lead time for store b, item 007"),
    ],
)
def test_when_an_order_cannot_be_worked_out_then_one_line_says_why(model, arguments, message):
    with pytest.raises(GnbanError, match=message):
        order(model, **{"lead_time": 2, **arguments})


def test_when_the_model_is_a_baseline_then_orders_and_elasticities_are_refused():
    model = curve_model()
    model.forecaster = Mean(Options("mean"))
    with pytest.raises(GnbanError, match="Orders need a model with quantiles"):
        order(model, lead_time=2)
    with pytest.raises(GnbanError, match="does not respond to 'price'"):
        elasticity(model)


def test_when_sales_follow_a_known_curve_then_the_elasticity_is_its_power_without_the_neighbours(model):
    found = elasticity(model)
    assert found["elasticity"].tolist() == pytest.approx([-2] * 4, abs=1e-4)
    assert found.loc[0, ["price", "forecast", "cut_10", "rise_10"]].tolist() == pytest.approx(
        [2, 1400, 23.457, -17.355], abs=1e-2
    )
    assert found["own_evidence"].tolist() == pytest.approx([0, 1 / 3, 2 / 3, 1])


def test_when_no_price_is_known_in_advance_then_there_is_no_elasticity():
    with pytest.raises(GnbanError, match="needs a price that is known in advance"):
        elasticity(curve_model(known=["promo"], price=None))
