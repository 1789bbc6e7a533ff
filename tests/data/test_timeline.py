import pandas as pd
import pytest
from numpy import nan
from numpy.testing import assert_array_equal

from gnban_rdl.errors import GnbanError


def on(dates):
    return pd.DataFrame({"item": "a", "date": dates, "units": 1})


@pytest.mark.parametrize(("frequency", "step"), [("D", "day"), ("W-FRI", "week"), ("MS", "month"), ("ME", "month")])
def test_the_step_and_its_dates_come_from_the_data_despite_a_gap(load, frequency, step):
    dates = pd.date_range("2023-12-01", periods=6, freq=frequency)
    panel = load(on(dates.delete(2)))
    assert (panel.step, list(panel.dates), panel.target.tolist()) == (step, list(dates), [[1, 1, 0, 1, 1, 1]])


def test_days_summed_to_weeks_leave_out_the_incomplete_ends(load):
    panel = load(on(pd.date_range("2024-01-03", "2024-01-23")), step="week")
    assert_array_equal(panel.target, [[nan, 7, 7]])
    assert panel.origin == pd.Timestamp("2024-01-15")


def test_a_week_without_its_sunday_is_whole_where_sundays_never_sell(load):
    days = pd.date_range("2024-01-01", "2024-01-13")
    assert_array_equal(load(on(days[days.day_of_week < 6]), step="week").target, [[6, 6]])


def test_week_start_moves_the_weeks(load):
    panel = load(on(pd.date_range("2024-01-03", "2024-01-16")), step="week", week_start="wednesday")
    assert (panel.target.tolist(), panel.dates[0]) == ([[7, 7]], pd.Timestamp("2024-01-03"))


def test_days_summed_to_months_count_their_days(load):
    assert_array_equal(load(on(pd.date_range("2024-01-01", "2024-03-30")), step="month").target, [[31, 29]])


@pytest.mark.parametrize(
    ("dates", "message"),
    [
        (["2024-01-01", "2024-01-02", "2204-01-03"], "jumps from 2024-01-02 to 2204-01-03"),
        (["1824-01-01", "1824-01-02"], "the years 1900 to 2199"),
        (["2024-01-01", "2024-01-08", "2024-01-16", "2024-01-22"], "set `step`"),
    ],
)
def test_a_mistyped_year_or_no_rhythm_is_refused(load, dates, message):
    with pytest.raises(GnbanError, match=message):
        load(on(dates))


def test_a_long_silence_of_all_series_is_noted(load):
    assert "between 2024-01-02 and 2024-10-03" in load(on(["2024-01-01", "2024-01-02", "2024-10-03"])).notes[0]


def test_an_origin_before_the_data_is_refused(load):
    with pytest.raises(GnbanError, match="before the first sales row"):
        load(on(["2024-01-01"]), origin=pd.Timestamp("2023-01-01"))
