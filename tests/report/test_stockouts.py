import numpy as np
import pytest
from outcomes import from_factors, make_outcome

from gnban_rdl.forecasters.protocol import Prediction
from gnban_rdl.report.stockouts import suspect_stockouts
from gnban_rdl.report.views import views_of


def suspect(history, actual=None):
    prediction = Prediction(np.ones((1, len(actual or [1]))))
    found = suspect_stockouts(views_of(make_outcome([history], prediction, actual and [actual])))
    return found.first.item(), found.length.item(), found.lost.item()


def test_a_daily_seller_that_stops_is_suspected():
    assert suspect([4] * 20 + [0] * 3) == (20, 3, 12)


def test_a_run_that_crosses_the_origin_counts_whole():
    assert suspect([4] * 20 + [0], [0, 0, 0, 5]) == (20, 4, 16)


def test_selling_every_other_day_takes_eleven_zeros():
    # It sold on 20 of 40 + 1 days, and (21 / 41) ** 10 is just above 1 in 1,000.
    assert [suspect([0, 2] * 20 + [0] * zeros)[1] for zeros in (10, 11)] == [0, 11]


@pytest.mark.parametrize(
    "history",
    [[0] * 50, [np.nan] * 50, [4] * 20 + [np.nan] * 9, [4] * 20 + [0] * 9 + [4], [np.nan] * 40 + [4, 0, 0, 0]],
    ids=["never sold", "new", "unknown days", "over before the origin", "one day of history"],
)
def test_other_gaps_are_not_suspected(history):
    assert suspect(history)[1:] == (0, 0)


@pytest.mark.parametrize(("opening", "length"), [(1, 5), (0, 0)])
def test_a_closure_that_was_forecast_is_not_suspected(opening, length):
    outcome = make_outcome([[4] * 20], from_factors([[4] * 5], {"open": opening}), [[0] * 5])
    assert suspect_stockouts(views_of(outcome)).length.item() == length
