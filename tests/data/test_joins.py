import pandas as pd
import pytest
from numpy import nan
from numpy.testing import assert_array_equal

from gnban_rdl.errors import GnbanError


def test_tables_join_through_one_another_whatever_the_type_of_their_keys(load, daily):
    others = {"items": "ITEM,dept\n1,10\n2,20\n9,90\n", "depts": pd.DataFrame({"code": [10.0], "floor": ["top"]})}
    panel = load(daily([1, 2, 3], units=[1]), others, tables={"depts": {"keys": {"code": "dept"}}})
    assert panel.static.to_dict("list") == {
        "item": ["1", "2", "3"],
        "dept": ["10", "20", "none"],
        "floor": ["top", "none", "none"],
    }
    assert "1 series have no row in items, so its columns are missing for them." in panel.notes


def test_a_weekly_table_keeps_its_grain_and_reaches_into_the_future(load, daily):
    prices = "item,week,price\na,2023-12-28,1\na,2024-01-04,2\nb,2024-01-04,3\n"
    panel = load(daily(units=[1] * 5), {"prices": prices}, tables={"prices": {"time": "week"}}, known="price")
    (price,) = panel.columns
    assert price.values.shape == (2, 2)
    assert_array_equal(price.dense(), [[1] * 3 + [2] * 7, [nan] * 3 + [3] * 7])


def test_a_table_keyed_by_day_alone_is_one_row_for_all_series(load, daily):
    (oil,) = load(daily(units=[1] * 3), {"oil": "date,oil\n2024-01-01,90\n2024-01-03,91\n2204-01-01,5\n"}).columns
    assert len(oil.values) == 1
    assert_array_equal(oil.dense(), [[90, nan, 91]] * 2)


def test_a_sparse_table_says_nothing_happens_where_it_has_no_row(load, daily):
    offers = "item,date,cut,kind\na,2024-01-02,0.5,y\na,2024-01-02,0.5,x\n"
    options = {"tables": {"offers": {"sparse": True}}, "known": ["cut", "kind"]}
    cut, kind = load(daily(units=[1, 1]), {"offers": offers}, **options).columns
    assert_array_equal(cut.dense(), [[0, 0.5, 0, 0], [0] * 4])
    assert [kind.labels[int(code)] for code in kind.dense()[0]] == ["none", "x|y", "none", "none"]


def test_a_daily_table_beside_weekly_sales_needs_week_start_and_is_then_averaged(load):
    sales = "item,date,units\na,2024-01-07,1\na,2024-01-14,1\n"
    weather = {"weather": pd.DataFrame({"date": pd.date_range("2024-01-01", periods=21), "heat": range(21)})}
    with pytest.raises(GnbanError, match="set `week_start`"):
        load(sales, weather)
    panel = load(sales, weather, week_start="monday")
    assert (panel.origin, panel.columns[0].dense().tolist()) == (pd.Timestamp("2024-01-14"), [[3, 10]])


def test_repeated_keys_never_multiply_sales(load, daily):
    panel = load(daily("a", units=[3, 4]), {"items": "item,brand\na,x\na,x\na,\n"})
    assert (panel.target.tolist(), panel.static["brand"].tolist()) == ([[3, 4]], ["x"])


@pytest.mark.parametrize(
    ("table", "message"),
    [
        ("item,brand\nb,x\nb,y\n", "several values of 'brand' for item b"),
        ("item,date,price\na,2024-01-01,1\na,2024-01-01,2\n", "several values of 'price' for item a, 2024-01-01"),
        ("item,brand\nz,x\n", "No row of table 'other' matches"),
        ("sku,brand\na,x\n", "give its `keys`"),
    ],
)
def test_a_table_that_conflicts_or_does_not_fit_is_refused_by_name(load, daily, table, message):
    with pytest.raises(GnbanError, match=message):
        load(daily(units=[1]), {"other": table})


def test_a_rule_settles_conflicting_numbers(load, daily):
    others = {"prices": "item,date,price\na,2024-01-01,1\na,2024-01-01,2\n", "items": "item,size\na,3\na,4\n"}
    panel = load(daily("a", units=[1]), others, combine={"price": "min", "size": "sum"})
    assert (panel.columns[0].dense().tolist(), panel.static["size"].tolist()) == ([[1]], [7])


def test_a_name_that_is_taken_gets_its_tables_name_in_front(load, daily):
    panel = load(daily("a", units=[1], type="x"), {"items": "item,type\na,y\n"})
    assert panel.static.iloc[0].to_dict() == {"item": "a", "type": "x", "items.type": "y"}
