import numpy as np
import pandas as pd
import pytest
from curves import curve_model, shop

from gnban_rdl.errors import GnbanError, GnbanWarning
from gnban_rdl.planning.what_if import changed


@pytest.fixture(scope="module")
def model():
    return curve_model()


@pytest.fixture
def ask(model, tmp_path):
    def answer(text):
        (tmp_path / "plan.csv").write_text(text, encoding="utf-8")
        history, changes, cautions = changed(model.spec, model.history, tmp_path / "plan.csv")
        values = {column.name: column.dense(slice(history.observed, None)) for column in history.columns}
        [labels] = (column.labels for column in history.columns if column.name == "event")
        return values | {"event": np.array(labels)[values["event"].astype(int)], "said": changes, "cautions": cautions}

    return answer


@pytest.mark.parametrize(
    ("cell", "price"),
    [
        ("-10%", 1.8),
        ("+10 %", 2.2),
        ("+0.20", 2.2),
        ("-0.20", 1.8),
        ("\N{MINUS SIGN}5%", 1.9),
        ("'-10%", 1.8),
        ("$2.10", 2.1),
    ],
)
def test_when_a_price_is_typed_with_a_sign_then_it_is_a_change(ask, cell, price):
    assert ask(f"item,price\ntea,{cell}\n")["price"] == pytest.approx(np.tile([[2], [price]], (2, 14)))


def test_when_the_file_has_decimal_commas_then_changes_have_too(ask):
    assert ask("item;price\ntea;-12,5%\n007;+0,25\n")["price"][:2, 0] == pytest.approx([2.25, 1.75])


@pytest.mark.parametrize(("cell", "warmth"), [("-5", -5), ("+5", 8), ("-50%", 1.5), ("5", 5)])
def test_when_a_column_has_been_negative_then_a_minus_is_a_value(ask, cell, warmth):
    assert ask(f"warmth\n{cell}\n")["warmth"] == pytest.approx(warmth)


@pytest.mark.parametrize(
    ("text", "days"),
    [
        ("date,promo\n2024-03-12..2024-03-14,1", [1, 2, 3]),
        ("date,promo\n12 Mar 2024 to 14 Mar 2024,1", [1, 2, 3]),
        ("date,promo\n2024-03-12 - 2024-03-14,1\n2024-03-20,1", [1, 2, 3, 9]),
        ("From,To,promo\n2024-03-01,2024-03-12,1", [0, 1]),
        ("start_date,end_date,promo\n2024-03-23,,1", [12, 13]),
        ("date,promo\n12/03/2024..13/03/2024,1", [1, 2]),
        ("date,promo\n..2024-03-12,1", [0, 1]),
    ],
)
def test_when_dates_are_a_range_then_both_ends_count(ask, text, days):
    assert [np.flatnonzero(row).tolist() for row in ask(text)["promo"]] == [days] * 4


def test_when_rows_overlap_then_the_one_that_names_more_wins_and_changes_do_not_compound(ask):
    price = ask("store,item,date,price\na,tea,2024-03-11,+10%\n,,,-10%\n,tea,,-20%\n")["price"]
    assert price[:, :2] == pytest.approx(np.array([[1.8, 1.8], [2.2, 1.6], [1.8, 1.8], [1.6, 1.6]]))


def test_when_the_plan_is_a_frame_then_text_numbers_and_dates_mix(model):
    plan = pd.DataFrame({"item": ["tea", "007"], "date": pd.to_datetime(["2024-03-12", None]), "price": ["-10%", 2.1]})
    history, _, _ = changed(model.spec, model.history, plan)
    [price] = (column.dense(slice(history.observed, None)) for column in history.columns if column.name == "price")
    assert price[:2, :2] == pytest.approx(np.array([[2.1, 2.1], [2, 1.8]]))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("price\n-10", "would make it -8, and a price must be above zero"),
        ("price\n-100%", "a price must be above zero"),
        ("price\n0", "a price must be above zero"),
        ("price\n10%", "write a change with its sign"),
        ("price\ncheap", "'cheap', which is not a number"),
        ("promo\n2", "a flag lies from 0 to 1"),
        ("event\nValentin", "perhaps 'Valentine' is meant"),
        ("item,price\ncoffee,1", "item coffee, which is no series"),
        ("item,prize\ntea,1", "none of the columns known in advance"),
        ("stor,price\na,1", "gives 'stor'"),
        ("date,price\n2024-03-14..2024-03-12,1", "which is earlier"),
        ("date,price\n2024-W12,1", "is no single day"),
        ("date,price\nMarch 2024,1", "is no single day"),
        ("date,price\n2025-01-01,1", "no row in the horizon, 2024-03-11 to 2024-03-24"),
        ("date,price\n2024-03-11..2024-03-13,1\n2024-03-13,3", "several values of 'price'"),
        ("store,item,price\na,,1\n,tea,3", "several values of 'price'"),
    ],
)
def test_when_a_plan_cannot_be_then_one_line_says_why(ask, text, message):
    with pytest.raises(GnbanError, match=message):
        ask(text)


def test_when_values_change_then_each_column_gets_a_sentence(ask):
    answer = ask("family,date,price,event,promo\ndrinks,2024-03-12..2024-03-14,-10%,,\n,2024-03-15,,Valentine,1\n")
    assert answer["event"][0, 3:6].tolist() == ["none", "Valentine", "none"]
    assert set(answer["said"]) == {
        "price changes by -10.0% for 2 series between 2024-03-12 and 2024-03-14.",
        "promo becomes 1 for 4 series on 2024-03-15.",
        "event becomes Valentine for 4 series on 2024-03-15.",
    }
    assert answer["cautions"] == ()


@pytest.mark.parametrize(
    ("text", "caution"),
    [
        ("item,price\ntea,-60%", "price lies far outside what 2 of the series have had"),
        ("warmth\n45", "warmth lies far outside what 4 of the series have had"),
        ("date,price\n2024-03-11,1.9\n2024-04-11,1.9", "The horizon leaves out 1 of"),
        ("price\n2", "changes no value"),
    ],
)
def test_when_a_plan_is_doubtful_then_it_is_marked(ask, text, caution):
    [said] = ask(text)["cautions"]
    assert caution in said


def test_when_a_store_is_closed_for_the_first_time_then_it_sells_nothing_and_that_is_no_guess():
    model = curve_model(shop().assign(trading=1), known=["price", "trading"], open="trading")
    answer = model.what_if(pd.DataFrame({"store": ["a"], "trading": [0]}), by="store")
    assert answer[["after", "unusual"]].to_numpy().tolist() == [[0, False], [pytest.approx(2800), False]]


def test_when_a_price_is_cut_then_the_answer_has_units_and_revenue(model):
    # The tea sells 400 a day at half the price, and everything sells the root of 3/4 as much beside it.
    with pytest.warns(GnbanWarning, match="far outside"):
        answer = model.what_if(pd.DataFrame({"item": ["tea"], "price": ["-50%"]}), by="family").set_index("family")
    beside = 0.75**0.5
    assert answer["before"].tolist() == pytest.approx([2800, 2800])
    assert answer["after"].tolist() == pytest.approx([11_200 * beside, 2800 * beside])
    assert answer["revenue_change"].tolist() == pytest.approx([11_200 * beside - 5600, 5600 * beside - 5600])
    assert answer["unusual"].tolist() == [True, False]
