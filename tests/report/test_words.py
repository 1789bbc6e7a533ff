from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from outcomes import from_factors, make_outcome
from panels import column

from gnban_rdl.data.step import Step
from gnban_rdl.forecasters.protocol import Prediction
from gnban_rdl.report import dates
from gnban_rdl.report.figures import figures_of
from gnban_rdl.report.gathering import views_of
from gnban_rdl.report.words import narrate

NAN = np.nan
WEEK = [[50] * 7]  # from Mon 29 Jan 2024, after 28 days


def told(prediction, history=(50,) * 28, columns=(), **fields):
    return narrate(views_of(make_outcome([history], prediction, columns=columns, **fields)))[0]


def labelled(name, ahead, labels):
    return column(name, [0] * 28 + ahead, 1, kind="multicategorical", labels=("none", *labels))


@pytest.mark.parametrize(
    ("known", "factor", "ending"),
    [
        (
            column("price", [1.85] * 32 + [1.42] * 3, 1),
            [1] * 4 + [1.5] * 3,
            "425 over 7 days, 21% above the baseline of 350 (the rate of the last 28 days). "
            "Largest cause: price 1.42 from 1.85, 2 to 4 Feb (+75).",
        ),
        (column("price", [1] * 28 + [2] * 7, 1), 0.5, "price 2 from 1, throughout (-175)."),
        (
            column("price", [1] * 28 + [2] * 6 + [4], 1),
            [0.5] * 6 + [0.25],
            "4 from 1, 4 Feb, among other changes (-188)",
        ),
        (
            column("promo", [0] * 28 + [1, 0] * 3 + [0], 1),
            [2, 1] * 3 + [1],
            "promo, on 3 days from 29 Jan to 2 Feb (+150)",
        ),
        (
            column("open", [1] * 34 + [0], 1),
            [1] * 6 + [0],
            "open less often, on 6 of 7 days after 28 of the last 28 (-50).",
        ),
        (labelled("event", [0, 1] + [0] * 5, ["fair|match"]), [1, 2] + [1] * 5, ": fair and match, 30 Jan (+50)."),
        (labelled("event", [0, 0, 1] + [0] * 4, ["Christmas"]), [1, 3, 0.5] + [1] * 4, ": Christmas, 31 Jan (+75)."),
        (labelled("holiday", [1, 2] + [0] * 5, ["b", "a"]), [2, 3] + [1] * 5, "holiday a, 30 Jan, among others (+150)"),
    ],
)
def test_a_known_column_that_moves_is_named_by_what_it_holds_and_when(known, factor, ending):
    assert ending in told(from_factors(WEEK, {known.name: factor}), columns=(known,))[0]


@pytest.mark.parametrize(
    ("known", "factor"),
    [
        (column("price", [4] * 35, 1), [1.3, 1.4] * 3 + [1.3]),
        (column("price", [4] * 28 + [3.99] * 7, 1), 1.3),
        (column("open", ([1] * 6 + [0]) * 5, 1), [1.5] * 5 + [2, 0]),
        (column("price", [3] * 28 + [4] * 7, 1), 1.3),
    ],
    ids=["steady", "a cent", "every Sunday", "against its sign"],
)
def test_a_column_that_does_not_move_the_forecast_from_the_baseline_is_no_cause(known, factor):
    sentence, causes = told(from_factors(WEEK, {known.name: factor}), columns=(known,), signs={"price": -1})
    assert "Largest cause: the level and trend" in sentence
    assert list(causes) == ["level"]


def test_fewer_promotions_than_in_the_baseline_are_a_cause_of_less():
    promo = column("promo", [0] * 14 + [1] * 14 + [0] * 6 + [1], 1)
    sentence, _ = told(from_factors(WEEK, {"promo": [1] * 6 + [2]}), [50] * 14 + [100] * 14, (promo,))
    assert sentence.endswith(
        "Largest cause: promo less often, on 1 of 7 days after 14 of the last 28 (-125)."
    )  # 400 for 525


def test_a_promotion_that_lifted_the_baseline_and_has_ended_explains_the_whole_fall():
    promo = column("promo", [0] * 14 + [1] * 14 + [0] * 7, 1)  # it makes 50 into 200, so its factors are 0.5 and 2
    prediction = replace(from_factors([[100] * 7], {"promo": 0.5}), own_evidence={"promo": np.ones(1)})
    sentence, causes = told(prediction, [50] * 14 + [200] * 14, (promo,))
    assert sentence.endswith("promo less often, on 0 of 7 days after 14 of the last 28 (-525).")
    assert list(causes) == ["effect:promo"]


def test_an_event_with_a_name_and_a_type_is_one_cause():
    day, factor = [0, 0, 0, 1, 0, 0, 0], [1, 1, 1, 2, 1, 1, 1]
    columns = labelled("type", day, ["National"]), labelled("name", day, ["Thanksgiving", "Easter"])
    sentence, causes = told(from_factors(WEEK, {"type": factor, "name": factor}), columns=columns)
    assert sentence.endswith("Largest cause: Thanksgiving, 1 Feb (+150).")
    assert list(causes) == ["effect:name"]


def test_a_holiday_is_named_even_where_the_total_is_level():
    prediction = from_factors([[40] * 7], {"holiday": [1] * 6 + [2.75]})
    prediction = replace(prediction, holidays=np.array([[""] * 6 + ["Carnival"]]))
    assert told(prediction)[0].endswith("(the rate of the last 28 days). Within that: Carnival, 4 Feb (+70).")


@pytest.mark.parametrize(
    ("history", "ending"),
    [
        ([10] * 30, ", 20% above the baseline of 10 (the rate of the last 28 days)."),
        ([0] * 100, ". It is new: it has not sold yet."),
        ([NAN], ". The sales of the last day are unknown."),
        ([NAN] * 98 + [12] * 2, "28 days). It is new: its first sale is dated Mon 8 Apr 2024."),
        ([1] * 16 + [0] * 84, ". It is dormant: its last sale is dated Tue 16 Jan 2024."),
        ([1] * 17 + [0] * 83, ". There was no sale in the last 28 days."),
        ([1] * 16 + [NAN] * 84, ". The sales of the last 28 days are unknown."),
    ],
)
def test_a_series_is_called_what_it_is(history, ending):
    assert told(Prediction(np.full((1, 1), 12.0)), history)[0].endswith(ending)


def test_a_series_past_its_last_selling_day_has_ended():
    ends = np.array(["2024-01-20"], "datetime64[D]")
    assert told(Prediction(np.zeros((1, 1))), [5] * 20 + [0] * 8, ends=ends)[0].endswith(" It has ended.")


@pytest.mark.parametrize("seed", range(5))
def test_figures_add_up_as_they_are_rounded(seed):
    rng = np.random.default_rng(seed)
    size = 10 ** rng.uniform(-2, 8, (50, 1))
    prediction = from_factors(size.repeat(7, 1), {"price": rng.lognormal(size=(50, 7))}, seasonal=1.1)
    actual = np.where(rng.random((50, 7)) < 0.2, NAN, size * rng.random((50, 7)))
    outcome = make_outcome(size * rng.random((50, 28)), prediction, actual, (column("price", rng.random(35), 50),))
    figures = figures_of(views_of(outcome))
    whole = {name: np.round(values * 10 ** figures["decimals"]) for name, values in figures.items()}
    causes = sum(values for name, values in whole.items() if name.startswith("cause:"))
    np.testing.assert_array_equal(whole["baseline"] + causes, whole["forecast"])
    np.testing.assert_array_equal(whole["actual"] + whole["miss"], whole["compared"])
    np.testing.assert_allclose(figures["miss"], np.nansum(prediction.mean - actual, 1), 1e-5, 1)


@pytest.mark.parametrize(
    ("step", "first", "words"),
    [
        ("hour", "2024-12-23 22:00", "23 Dec 23:00 to 24 Dec 00:00"),
        ("day", "2024-12-30", "31 Dec to 1 Jan"),
        ("week", "2024-12-02", "the weeks of 9 to 16 Dec 2024"),
        ("4 weeks", "2024-11-11", "the 4-week periods of 9 Dec 2024 to 6 Jan 2025"),
        ("month", "2024-01-31", "Feb to Mar 2024"),
        ("quarter", "2024-01-01", "Q2 to Q3 2024"),
        ("quarter", "2024-06-30", "Q3 to Q4 2024"),
        ("quarter", "2024-02-01", "May to Aug 2024"),
    ],
)
def test_every_step_has_its_own_dates(step, first, words):
    names = [dates.short(date, Step(step)) for date in Step(step).calendar(pd.Timestamp(first), 4)]
    assert dates.when([1, 2], names, Step(step)) == words
