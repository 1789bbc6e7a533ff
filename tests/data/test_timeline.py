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


@pytest.mark.parametrize(
    ("frequency", "step"),
    [("14D", "2 weeks"), ("28D", "4 weeks"), ("QS", "quarter"), ("QE", "quarter"), ("QS-FEB", "quarter")],
)
def test_longer_steps_keep_their_dates_into_the_horizon(load, frequency, step):
    dates = pd.date_range("2020-01-01", periods=32, freq=frequency)
    panel = load(on(dates[:30]))
    assert (panel.step, list(panel.history(panel.origin, 2).dates)) == (step, list(dates))


def test_months_and_weeks_are_summed_to_whole_longer_steps(load):
    months = pd.date_range("2023-02-01", "2024-01-01", freq="MS")
    assert_array_equal(load(on(months), step="quarter").target, [[nan, 3, 3, 3]])
    assert_array_equal(load(on(months[2:-1]), step="quarter").target, [[3, 3, 3]])
    assert_array_equal(load(on(pd.date_range("2024-01-01", periods=9, freq="7D")), step="4 weeks").target, [[4, 4]])


def test_timestamps_are_summed_to_days_unless_the_step_is_hour(load):
    sales = "item,date,units\na,2024-01-01 22:15,1\na,2024-01-01 22:50,2\na,2024-01-02 00:05,4\n"
    assert load(sales).target.tolist() == [[3, 4]]
    offers = {"offers": "date,cut\n2024-01-01,5\n2024-01-02,7\n"}
    history = load(sales, offers, step="hour", known="cut").history(pd.Timestamp("2024-01-02"), 1)
    assert (history.target.tolist(), history.columns[0].dense().tolist()) == ([[3, 0, 4]], [[5, 5, 7, 7]])
    assert history.dates[-1] == pd.Timestamp("2024-01-02 01:00")


def test_weeks_that_end_on_different_days_are_refused_until_their_start_is_given(load):
    rows = pd.concat(
        on(pd.date_range("2024-01-01", periods=9, freq=f"W-{day}")).assign(item=day) for day in ("FRI", "SUN")
    )
    with pytest.raises(GnbanError, match="dated on different weekdays"):
        load(rows)
    assert load(rows, step="week", week_start="monday").target.tolist() == [[1] * 9] * 2
