import numpy as np
import pytest
from outcomes import from_factors, make_outcome

from gnban_rdl.forecasters.protocol import Prediction
from gnban_rdl.report.gathering import views_of

NAN = np.nan


def facts_of(history, actual=None, **fields):
    prediction = Prediction(np.ones((1, len(actual or [1]))))
    facts = views_of(make_outcome([history], prediction, actual and [actual], **fields)).facts
    return {name: values.item() for name, values in facts.items()}


def suspect(history, actual=None, **fields):
    facts = facts_of(history, actual, **fields)
    return None if np.isnan(facts["run"]) else tuple(facts[name] for name in ("run_first", "run", "lost", "run_open"))


def test_a_daily_seller_that_stops_is_suspected():
    assert suspect([4] * 20 + [0] * 3) == (20, 3, 12, True)


def test_a_run_that_crosses_the_origin_counts_whole_and_a_sale_ends_it():
    assert suspect([4] * 20 + [0], [0, 0, 0, 5]) == (20, 4, 16, False)


def test_an_open_run_goes_before_a_longer_one_that_is_over():
    assert suspect([4] * 84, [0] * 6 + [4] + [0] * 4)[:2] == (91, 4)


def test_a_run_longer_than_the_chart_is_found_with_its_evidence():
    facts = facts_of([1] * 100 + [2, 0] * 41 + [2, 2] + [0] * 200)
    assert [facts[name] for name in ("run", "run_selling", "run_seen")] == [200, 43, 84]


def test_unknown_days_neither_end_a_run_nor_count_in_it():
    assert suspect([4] * 20 + [0, NAN, 0, 0, NAN]) == (20, 3, 12, True)


def test_selling_every_other_day_takes_eleven_zeros():
    # It sold on 20 of 40 + 1 days, and (21 / 41) ** 10 is just above 1 in 1,000.
    assert [bool(suspect([0, 2] * 20 + [0] * zeros)) for zeros in (10, 11)] == [False, True]


@pytest.mark.parametrize(
    "history",
    [[0] * 50, [NAN] * 50, [4] * 20 + [NAN] * 9, [4] * 20 + [0] * 9 + [4], [NAN] * 40 + [4] + [0] * 40],
    ids=["never sold", "new", "unknown days", "over before the origin", "a single sale"],
)
def test_other_gaps_are_not_suspected(history):
    assert suspect(history) is None


@pytest.mark.parametrize("opening", [1, 0])
def test_a_closure_that_was_forecast_is_not_suspected(opening):
    outcome = make_outcome([[4] * 20], from_factors([[4] * 5], {"open": opening}), [[0] * 5])
    assert (views_of(outcome).facts["run"].item() == 5) == opening
