import pytest

from gnban_rdl.errors import GnbanError


@pytest.mark.parametrize(
    ("keys", "price", "signs"),
    [
        ({"known": ["unit_Price", "cut"], "signs": {"cut": "up"}}, "unit_Price", {"unit_Price": -1, "cut": 1}),
        ({"known": ["unit_Price", "rival_price"]}, None, {}),
        ({"known": ["unit_Price", "cut"], "price": "cut"}, "cut", {"cut": -1}),
        ({"known": "rival_price", "signs": {"rival_price": "up"}}, None, {"rival_price": 1}),
    ],
)
def test_the_price_is_named_or_is_the_one_known_column_called_so(load, daily, keys, price, signs):
    panel = load(daily(units=[1, 2], unit_Price=[1, 2], rival_price=[2, 1], cut=[0, 1]), **keys)
    assert (panel.price, panel.signs) == (price, signs)


def test_a_country_is_a_code_or_a_column_of_codes_and_follows_its_series(load, daily):
    assert load(daily(units=[1]), country="de-by").countries.tolist() == ["DE-BY", "DE-BY"]
    panel = load(daily("abc", units=[1]), {"shops": "item,land\na,NO\nb,USA\nc,\n"}, country="land")
    assert panel.select(slice(None, None, -1)).history(panel.origin, 1).countries.tolist() == ["", "US", "NO"]


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"country": "Germany"}, "'Germany', which is no country"),
        ({"country": "DE-XX"}, "'DE-XX', which is no country"),
        ({"signs": {"cut": "up"}}, "'cut' is not listed under `known`"),
        ({"known": "cut", "categorical": "cut", "signs": {"cut": "up"}}, "'cut' must hold numbers"),
        ({"open": "cut"}, "'cut', which holds other values than 0 and 1"),
        ({"ends": "cut"}, "Column 'cut' holds"),
        ({"horizon": 731}, "the limit is 730"),
    ],
)
def test_a_key_that_cannot_apply_is_refused(load, daily, keys, message):
    with pytest.raises(GnbanError, match=message):
        load(daily(units=[1, 1], cut=[0, 5]), **keys)


def test_one_series_needs_no_id(load):
    panel = load("date,units\n2024-01-01,1\n2024-01-02,2\n2024-01-02,3\n", {"oil": "date,oil\n2024-01-02,9\n"}, id=None)
    assert (panel.keys.shape, panel.history(panel.origin, 2).target.tolist()) == ((1, 0), [[1, 5]])
