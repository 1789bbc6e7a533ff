import numpy as np
import pytest
from panels import column
from small import NAN, history_of

from gnban_rdl.errors import GnbanError
from gnban_rdl.forecasters.names import forecaster_class
from gnban_rdl.forecasters.protocol import Options


def forecast(name, past, horizon, **more):
    return forecaster_class(Options(name))(Options(name)).predict(history_of(past, horizon, **more)).mean.tolist()


def test_when_the_last_day_is_unknown_then_naive_repeats_the_last_known_one():
    assert forecast("naive", [[1, 2, 3], [1, 5, NAN], [NAN] * 3], 2) == [[3, 3], [5, 5], [0, 0]]


def test_when_the_horizon_is_over_a_week_then_seasonal_naive_repeats_the_week():
    assert forecast("seasonal-naive", [range(10)], 9) == [[3, 4, 5, 6, 7, 8, 9, 3, 4]]


def test_when_history_is_under_a_week_then_seasonal_naive_keeps_the_weekdays_that_it_has():
    assert forecast("seasonal-naive", [[1, 2, 3]], 7) == [[3, 3, 3, 3, 1, 2, 3]]


def test_when_days_are_old_or_unknown_then_the_mean_skips_them():
    assert forecast("mean", [[99] * 5 + [2] * 14 + [NAN] * 7 + [5] * 7], 1) == [[3]]


def test_when_a_weekday_is_unknown_then_seasonal_naive_takes_it_from_the_week_before():
    assert forecast("seasonal-naive", [[*range(12), NAN, NAN]], 7) == [[7, 8, 9, 10, 11, 5, 6]]


@pytest.mark.parametrize("name", ["naive", "seasonal-naive", "mean"])
def test_when_days_were_closed_then_they_lower_no_forecast(name):
    is_open = np.isin(np.arange(21), [9, 13], invert=True)
    assert forecast(name, [6 * is_open[:14]], 7, columns=(column("open", is_open, 1),)) == [[6] * 7]


def test_when_sales_doubled_in_a_year_then_last_year_doubles_too():
    past = [10] * 6 + [30, 40] + [1] * 44 + [10, 40] * 3
    assert forecast("last-year", [past], 2, step="week") == [pytest.approx([60, 80])]


def test_when_a_model_is_unknown_then_the_message_lists_the_models():
    with pytest.raises(GnbanError, match=r"no model 'prophet'.*seasonal-naive"):
        forecaster_class(Options("prophet"))
