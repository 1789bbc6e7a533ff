import numpy as np
import pandas as pd
import pytest
from numpy import nan
from numpy.testing import assert_array_equal

from gnban_rdl.data.load import load_panel, pin_roles
from gnban_rdl.data.spec import table_spec
from gnban_rdl.errors import GnbanError

ORIGIN = pd.Timestamp("2024-01-02")


def labels(column):
    return [[None if np.isnan(code) else column.labels[int(code)] for code in row] for row in column.dense()]


def test_constant_columns_are_static_and_the_others_past_only_unless_known(load, daily):
    frame = daily(units=[1, 2], size=2.5, zip="0123", visits=[5, 6], promo=[True, False], price=3, blank=None)
    panel = load(frame, known=["promo", "price"])
    assert panel.static.iloc[0].to_dict() == {"item": "a", "size": 2.5, "zip": "0123"}
    found = {column.name: (column.kind, column.known) for column in panel.columns}
    assert found == {"price": ("numerical", True), "promo": ("numerical", True), "visits": ("numerical", False)}


def test_nothing_after_the_origin_changes_the_history(load, daily):
    def history(frame):
        panel = load(frame, origin=ORIGIN, static="brand").history(ORIGIN, 2)
        return panel.static.to_dict("list"), [(c.name, c.kind, c.dense()[:, :2].tolist()) for c in panel.columns]

    calm = daily(units=[1, 2, 3, 4], size=[1, 1, 1, 1], brand=list("xxxx"), shelf=list("mnmn"))
    wild = daily(units=[1, 2, 90, 0], size=[1, 1, 7, 8], brand=list("xxyz"), shelf=["m", "n", "a", None])
    assert history(pd.concat([wild, wild.iloc[[2]].assign(shelf="b")])) == history(calm)


def test_a_known_column_is_carried_forward_over_rowless_days_but_not_back_or_past_the_data(load):
    rows = "a,2024-01-02,1,2\na,2024-01-04,1,3\na,2024-01-07,,4\nb,2024-01-01,1,9\nb,2024-01-05,1,9\n"
    (price,) = load("item,date,units,price\n" + rows, known="price", origin=ORIGIN).columns
    assert_array_equal(price.dense(), [[nan, 2, 2, 3, 3, nan, 4], [9, 9, 9, 9, 9, nan, nan]])


def test_rows_of_one_day_take_the_mean_price_a_stated_rule_and_all_their_labels(load):
    rows = "a,2024-01-01,1,2,1,y\na,2024-01-01,1,4,2,x\na,2024-01-01,1,,3,\na,2024-01-02,1,5,1,\n"
    panel = load("item,date,units,price,lines,offer\n" + rows, combine={"lines": "sum"})
    lines, offer, price = panel.columns
    assert (price.dense().tolist(), lines.dense().tolist()) == ([[3, 5]], [[6, 1]])
    assert (offer.kind, labels(offer)) == ("multicategorical", [["x|y", "none"]])
    assert "Where rows are summed, price takes their mean." in panel.notes


def test_a_declared_static_column_that_changes_takes_its_latest_value(load, daily):
    assert load(daily("a", units=[1, 1, 1], brand=["z", "y", None]), static="brand").static["brand"].tolist() == ["y"]


def test_a_new_series_takes_its_attributes_from_its_future_rows(load):
    panel = load("item,date,units,brand\na,2024-01-01,1,x\nb,2024-01-02,,y\n")
    assert panel.static["brand"].tolist() == ["x", "y"]


@pytest.mark.parametrize("prices", [["1", "2", "3", "4O"], ["1.50 EUR", "2.50 EUR", "1.50 EUR", "1.50 EUR"]])
def test_known_numbers_with_stray_text_are_refused_and_not_taken_for_labels(load, daily, prices):
    with pytest.raises(GnbanError, match="not a number"):
        load(daily(units=[1] * 4, price=prices), known="price")


def test_a_column_of_receipt_numbers_is_left_out_with_a_note(load, daily):
    panel = load(daily("a", units=[1] * 1001, receipt=[f"R{n}" for n in range(1001)]))
    assert (panel.columns, panel.notes[0][:26]) == ((), "receipt has 1,001 labels a")


def test_pinned_roles_hold_on_newer_data_that_would_suggest_others(daily):
    spec = table_spec(None, "item", "date", "units", 1)
    old = load_panel(spec, frames={"sales": daily(units=[1, 2], visits=[1, 2], code="x", size=1)})
    newer = daily(units=[1, 2], visits=[3, 3], code="7", size=[1, 2])
    new = load_panel(pin_roles(spec, old), frames={"sales": newer})
    assert new.static.iloc[0].to_dict() == {"item": "a", "code": "7", "size": 2}
    assert [column.name for column in new.columns] == ["visits"]
