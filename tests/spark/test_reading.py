"""A table that is read in parts gives the history, the findings and the refusals of one machine."""

import numpy as np
import pandas as pd
import pytest
from spark.parts import in_parts

from gnban_rdl import GnbanError
from gnban_rdl.api import inputs
from gnban_rdl.api.opening import open_source

DAYS = pd.date_range("2024-01-08", periods=154)
LAST = DAYS[139]
TASK = {"id": ["store", "item"], "time": "date", "target": "units", "horizon": 14, "known": ["price"]}


def shop():
    """Three stores and twelve items, with prices over the horizon."""
    rng = np.random.default_rng(0)
    rows = pd.MultiIndex.from_product([[2, 10, 1], range(12), DAYS], names=["store", "item", "date"]).to_frame(False)
    units = rng.poisson(6, len(rows)).astype(float)
    return rows.assign(units=np.where(rows.date <= LAST, units, np.nan), price=rng.choice([2.0, 2.5], len(rows)))


def without(sales, rows):
    return sales[~rows]


def till_lines(s):
    sold = s[(s.date > LAST) | (np.random.default_rng(1).random(len(s)) < 0.4)]
    return pd.concat([sold, sold[sold.date <= LAST].sample(frac=0.5, random_state=0).eval("units = units % 3 + 1")])


def with_subtotals(s):
    sums = s[s.date <= LAST].groupby(["store", "date"], as_index=False).units.sum()
    return pd.concat([s.astype({"item": str}), sums.assign(item="Total")])


def closed_by_a_flag(s):
    shut = (s.store == 2) & (s.date.dt.day == 24)
    return s.assign(works=1 - shut, units=s.units * ~shut), {"known": ["price", "works"]}


def joined_table(table, **entry):
    return lambda s: (s, {"tables": {"sales": {}, "other": entry}, "other": table})


OFFERS = pd.DataFrame({"item": 3, "date": DAYS[::9], "offer": "half"})
WEEKS = pd.DataFrame({"item": [0] * 3 + [5] * 22, "week": [*DAYS[::49][:3], *DAYS[::7]], "stock": np.arange(25.0)})
# In each case, what one part sees by itself would mislead it. With each stands the finding that it should give.
READ = {
    "clean": (lambda s: s, None),
    "an item's sales end early": (lambda s: without(s, (s.item != 3) & (s.date > DAYS[137]) & (s.date <= LAST)), None),
    "only one item is old": (lambda s: without(s, (s.item != 3) & (s.date < DAYS[30])), None),
    "a store has one item": (lambda s: without(s, (s.store == 10) & (s.item != 3)), None),
    "a gap": (lambda s: without(s, (s.store == 2) & s.date.between(DAYS[70], DAYS[73])), "gap"),
    "a late feed": (lambda s: without(s, (s.store == 10) & s.date.between(DAYS[138], LAST)), "late_feed"),
    "a partial day": (lambda s: s.assign(units=s.units.mask(s.date == LAST, s.units // 4)), "partial_step"),
    "closed Sundays": (lambda s: without(s, (s.store == 1) & (s.date.dt.day_of_week == 6)), None),
    "a closing flag": (closed_by_a_flag, None),
    "ended items": (lambda s: without(s, (s.item < 5) & (s.date > DAYS[100])), "ended"),
    "a stray row": (lambda s: pd.concat([s, s[:1].assign(date=pd.Timestamp("2023-03-01"))]), "stray_rows"),
    "subtotals": (with_subtotals, "subtotals"),
    "one item loaded twice": (lambda s: pd.concat([s, s[(s.item == 3) & (s.date <= LAST)]]), "repeated_rows"),
    "till lines": (till_lines, "sold_only"),
    "a column that varies in one item": (lambda s: s.assign(shelf=np.where(s.item == 3, s.date.dt.month, 1)), None),
    "a column that one item has": (lambda s: s.assign(pack=np.where(s.item == 3, 6, np.nan)), None),
    "a code in one item": (lambda s: s.assign(size=np.where(s.item == 3, "large", "12")), None),
    "labels of one item": (lambda s: s.assign(ad=np.where((s.item == 3) & (s.date.dt.day < 5), "tv", None)), None),
    "dates as text": (lambda s: s.assign(date=s.date.dt.strftime("%d/%m/%Y")), None),
    "no column is called store": (lambda s: (s.rename(columns={"store": "x"}), {"id": ["x", "item"]}), None),
    "countries": (lambda s: (s.assign(land=np.where(s.store == 2, "DE", "FR")), {"country": "land"}), None),
    "weeks": (lambda s: (s, {"step": "week", "horizon": 2}), None),
    "offers of one item": (joined_table(OFFERS, sparse=True), None),
    "a weekly table of two items": (joined_table(WEEKS, time="week"), None),
    "a plan for a store": (
        lambda s: (without(s, (s.store == 10) & (s.item != 3)), {"future": pd.DataFrame({"store": [10], "price": 9})}),
        None,
    ),
    "a plan for an item": (lambda s: (s, {"future": pd.DataFrame({"item": [3], "price": 9})}), None),
}
REFUSED = {
    "empty ids": lambda s: s.assign(store=s.store.mask(s.date == DAYS[5])),
    "empty dates": lambda s: s.assign(date=s.date.mask(s.date == DAYS[5])),
    "a word for a number": lambda s: s.assign(units=s.units.astype(object).mask(s.index == 900, "many")),
    "a mistyped year": lambda s: s.assign(date=s.date.mask((s.item < 8) & (s.date == DAYS[5]), "2014-01-06")),
    "no target": lambda s: s.assign(units=np.nan),
    "a misspelt column": lambda s: (s, {"known": ["prize"]}),
    "no future prices": lambda s: s[s.date <= LAST],
    "some future prices": lambda s: without(s, (s.item % 4 == 1) & (s.date > DAYS[150])),
    "a respelt item": lambda s: s.assign(item=s.item.astype(str).mask((s.item == 3) & (s.date > DAYS[60]), "003")),
    "a table that matches nothing": joined_table(pd.DataFrame({"item": [77, 78], "colour": "red"})),
    "a table of two minds": joined_table(pd.DataFrame({"item": [3, 3], "colour": ["red", "blue"]})),
    "a shared table without dates": joined_table(pd.DataFrame({"date": [LAST, None, None], "heat": 1.0})),
    "a plan for no store": lambda s: (s, {"future": pd.DataFrame({"store": [2, 5], "price": 9})}),
    "a plan for no item": lambda s: (s, {"future": pd.DataFrame({"item": [3, 50], "price": 9})}),
    "a plan for the past": lambda s: (s, {"future": pd.DataFrame({"item": [3], "date": LAST, "price": 9})}),
}


def opened(change):
    made = change(shop())
    sales, keys = made if isinstance(made, tuple) else (made, {})
    frames = {"sales": sales} | ({"other": keys.pop("other")} if "other" in keys else {})
    future = keys.pop("future", None)
    return open_source(TASK | keys, frames), future


@pytest.mark.parametrize("case", READ)
def test_the_parts_together_are_the_history_of_one_machine(case):
    change, finding = READ[case]
    source, future = opened(change)
    expected = inputs.latest(source.spec, source.panel(), future)
    outline = in_parts(source.spec, source.frames, future)
    found = outline.select(slice(None))

    assert finding is None or finding in [each.kind for each in expected.findings]
    assert list(map(str, outline.findings)) == list(map(str, expected.findings))
    assert (found.step, found.store, found.closing) == (expected.step, expected.store, expected.closing)
    assert found.dates.equals(expected.dates)
    pd.testing.assert_frame_equal(found.static, expected.static, check_dtype=False)
    np.testing.assert_array_equal(found.target, expected.target)
    np.testing.assert_array_equal(found.closed, expected.closed)
    for ours, theirs in zip(found.columns, expected.columns, strict=True):
        assert (ours.name, ours.kind, ours.labels) == (theirs.name, theirs.kind, theirs.labels)
        np.testing.assert_array_equal(ours.dense(), theirs.dense())


@pytest.mark.parametrize("case", REFUSED)
def test_bad_data_gets_the_message_of_one_machine(case):
    source, future = opened(REFUSED[case])
    with pytest.raises(GnbanError) as expected:
        inputs.refuse_missing(source.spec, inputs.latest(source.spec, source.panel(), future))
    with pytest.raises(GnbanError) as found:
        in_parts(source.spec, source.frames, future, complete=True)
    assert str(found.value) == str(expected.value)
