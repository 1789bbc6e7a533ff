import pandas as pd
import pytest
from numpy.testing import assert_array_equal

from gnban_rdl.data.future import future_rows, missing_rows, with_future
from gnban_rdl.data.load import load_panel
from gnban_rdl.data.spec import table_spec
from gnban_rdl.errors import GnbanError

SPEC = table_spec(None, "item", "date", "units", 2, known=["price", "event"], tables={"sales": {}, "events": {}})


@pytest.fixture
def history(daily):
    """Two observed days; the data knows the first day of the horizon, but not the second."""
    sales = daily(["=a", "b"], units=[1, 2, None], price=[5, 6, 7], visits=[1, 2, None])
    sales["brand"] = sales["item"].map({"=a": "x", "b": "y"})
    events = pd.DataFrame({"date": sales["date"][:3], "event": [None, "Fair", None]})
    panel = load_panel(SPEC, frames={"sales": sales, "events": events})
    return panel.history(panel.origin, 2)


def test_rows_that_lack_a_known_value_are_listed_by_id_and_date(history):
    assert future_rows(SPEC, history).iloc[0].tolist() == ["=a", pd.Timestamp("2024-01-03"), 7, "none"]
    missing = missing_rows(SPEC, history)
    assert missing[["item", "date"]].astype(str).to_numpy().tolist() == [["=a", "2024-01-04"], ["b", "2024-01-04"]]


def test_a_filled_in_file_leaves_nothing_missing_and_the_past_as_it_was(history, tmp_path):
    (tmp_path / "future.csv").write_text("item,date,price,event\n'=a,2024-01-04,8,\nb,2024-01-04,9,\n")
    filled = with_future(SPEC, history, tmp_path / "future.csv")
    assert missing_rows(SPEC, filled).empty
    price, _, event = filled.columns
    assert_array_equal(price.dense(), [[5, 6, 7, 8], [5, 6, 7, 9]])
    assert [[event.labels[int(code)] for code in row] for row in event.values] == [["none", "Fair", "none", "none"]]


def test_a_row_keyed_by_a_static_column_without_a_date_changes_those_series_throughout(history):
    changed = with_future(SPEC, history, pd.DataFrame({"brand": ["y"], "price": [1], "event": ["Gala"]}))
    rows = future_rows(SPEC, changed).fillna({"price": -1, "event": "?"})
    assert rows[["price", "event"]].to_numpy().tolist() == [[7, "none"], [-1, "?"], [1, "Gala"], [1, "Gala"]]
    assert future_rows(SPEC, history)["price"][2] == 7


@pytest.mark.parametrize(
    ("table", "message"),
    [
        ({"item": ["z"], "price": 1}, "item z, which is no series"),
        ({"item": ["b"], "price": 1, "visits": 2}, "gives 'visits'"),
        ({"item": ["b"], "cost": 1}, "none of the columns known in advance"),
        ({"date": ["2024-01-02"], "price": 1}, "no row in the horizon"),
        ({"item": ["b", "b"], "price": [1, 2]}, "several values of 'price'"),
        ({"item": ["b"], "price": "cheap"}, "not a number"),
    ],
)
def test_a_table_that_cannot_apply_is_refused(history, table, message):
    with pytest.raises(GnbanError, match=message):
        with_future(SPEC, history, pd.DataFrame(table))


def test_row_numbers_and_the_day_of_the_week_in_a_future_table_are_passed_over(history):
    table = pd.DataFrame({"Id": [1, 2], "item": ["=a", "b"], "DayOfWeek": 4, "date": "2024-01-04", "price": [8, 9]})
    assert with_future(SPEC, history, table).columns[0].dense()[:, -1].tolist() == [8, 9]


def test_an_optional_column_is_known_where_the_data_has_it_and_passed_over_where_it_has_not(daily):
    spec = table_spec(None, "item", "date", "units", 1, known=["price", "holiday"], optional="holiday")
    plan = pd.DataFrame({"price": [3], "holiday": ["a"]})
    for more, expected in (({}, {"price": 3}), ({"holiday": ["0", "a"]}, {"price": 3, "holiday": "a"})):
        panel = load_panel(spec, frames={"sales": daily("a", units=[1, 2], price=2, **more)})
        rows = future_rows(spec, with_future(spec, panel.history(panel.origin, 1), plan))
        assert rows.iloc[0, 2:].to_dict() == expected
