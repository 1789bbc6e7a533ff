import pandas as pd
import pytest

from gnban_rdl.data.load import load_panel
from gnban_rdl.data.parsing.dates import as_days, as_hours
from gnban_rdl.data.spec import table_spec
from gnban_rdl.errors import GnbanError


def task(**options):
    return table_spec(None, "item", "date", "units", 1, **options)


def days(texts, **options):
    return as_days(pd.Index(texts), task(**options), "date").astype("datetime64[D]").astype(str).tolist()


@pytest.mark.parametrize(
    "form",
    [
        "%Y-%m-%d",
        "%d/%m/%Y",
        "%m/%d/%Y %I:%M %p",
        "%d.%m.%y",
        "%y-%m-%d",
        "%Y%m%d",
        "%d %b %Y",
        "%B %d, %Y",
        "%Y/%m/%dT%H:%M",
    ],
)
def test_a_month_of_dates_in_a_common_form_is_read_correctly(form):
    dates = pd.date_range("2024-02-01", "2024-03-02")
    assert days(dates.strftime(form)) == list(dates.strftime("%Y-%m-%d"))


def test_ambiguous_dates_are_refused_with_the_option_that_settles_them():
    texts = ["01/02/2024", "02/02/2024"]
    with pytest.raises(GnbanError, match="`date_format` to '%d/%m/%Y' or '%m/%d/%Y'"):
        days(texts)
    assert days(texts, date_format="%d/%m/%Y") == ["2024-02-01", "2024-02-02"]
    assert days(["2024-01-02"], date_format="%d/%m/%Y") == ["2024-01-02"]


@pytest.mark.parametrize(
    ("texts", "message"),
    [
        (["2024-01-01", "2024-02-30"], "'2024-02-30'"),
        (["299"], "not dates"),
        (["24031"], "not dates"),
        (["202312", "202313", "202401"], "'202313'"),
        (["2022-W52", "2022-W53"], "'2022-W53'"),
    ],
)
def test_what_is_no_date_is_named(texts, message):
    with pytest.raises(GnbanError, match=message):
        days(texts)


def test_written_timestamps_fall_on_their_own_day_or_on_that_of_the_time_zone():
    texts = ["2024-03-01T23:30:00-05:00", "2024-03-02 02:00:00Z"]
    assert days(texts) == ["2024-03-01", "2024-03-02"]
    assert days(texts, timezone="America/New_York") == ["2024-03-01", "2024-03-01"]


def test_typed_timestamps_fall_on_their_local_day(load):
    moments = pd.to_datetime(["2024-03-09 23:30", "2024-03-10 00:30", "2024-03-10 23:30"]).tz_localize(
        "America/New_York"
    )
    frame = pd.DataFrame({"item": "a", "date": moments, "units": [1, 2, 4]})
    in_utc = frame.assign(date=moments.tz_convert("UTC"))
    for panel in (load(frame), load(in_utc, timezone="America/New_York")):
        assert (panel.dates[0], panel.target.tolist()) == (pd.Timestamp("2024-03-09"), [[1, 6]])


@pytest.mark.parametrize("zone", ["Asia/Tokyo", "+05:30", "-03:30"])
def test_each_table_and_parquet_file_keeps_its_own_zone(tmp_path, zone):
    moments = pd.to_datetime(["2024-01-01 00:10", "2024-01-01 23:50"]).tz_localize(zone)
    pd.DataFrame({"item": "a", "date": moments, "units": [1, 2]}).to_parquet(tmp_path / "sales.parquet")
    weather = pd.DataFrame({"date": [pd.Timestamp("2024-01-01 23:00", tz="America/Denver")], "heat": 5})
    panel = load_panel(task(tables={"sales": "sales.parquet", "weather": {}}), tmp_path, {"weather": weather})
    assert (panel.origin, panel.target.tolist()) == (pd.Timestamp("2024-01-01"), [[3]])
    assert panel.columns[0].dense().tolist() == [[5]]


@pytest.mark.parametrize(
    ("texts", "dates"),
    [
        (["2020-W53", "2021W01", "2021-w2", "KW 3 2021"], ["2020-12-28", "2021-01-04", "2021-01-11", "2021-01-18"]),
        (["2025-W01-3"], ["2025-01-01"]),
        ([202452, 202501], ["2024-12-23", "2024-12-30"]),
        ([202412, 202501], ["2024-12-01", "2025-01-01"]),
        (["2024-12", "2024-14"], ["2024-03-18", "2024-04-01"]),
        (["2024-03", "2024-04"], ["2024-03-01", "2024-04-01"]),
        (["2024M03"], ["2024-03-01"]),
        (["2024Q1", "2024-Q2", "Q4 2024"], ["2024-01-01", "2024-04-01", "2024-10-01"]),
        (["45292", "45351.75"], ["2024-01-01", "2024-02-29"]),
        ([45292.0], ["2024-01-01"]),
        (["Dec-23", "Jan-24", "Sept-24"], ["2023-12-01", "2024-01-01", "2024-09-01"]),
        (["Monday, March 04, 2024"], ["2024-03-04"]),
        (["Fri 1st Mar 2024", "22nd of March 2024"], ["2024-03-01", "2024-03-22"]),
        (["Di., 5. März 2024", "3. Okt. 2024", "01. Mrz 2024"], ["2024-03-05", "2024-10-03", "2024-03-01"]),
        (["mar. 2 janv. 2024", "1er août 2024", "4 juil. 2024"], ["2024-01-02", "2024-08-01", "2024-07-04"]),
        (["martes, 5 de marzo de 2024", "1 dic 2024"], ["2024-03-05", "2024-12-01"]),
        (["mar. 30/01/2024"], ["2024-01-30"]),
        (["2024年3月5日"], ["2024-03-05"]),
    ],
)
def test_weeks_quarters_serial_numbers_and_names_of_months_are_read(texts, dates):
    assert days(texts) == dates


@pytest.mark.parametrize(
    ("text", "form", "date"),
    [
        ("2024-W05", "%G-W%V", "2024-01-29"),
        ("202405", "%G%V", "2024-01-29"),
        ("202405", "%Y%m", "2024-05-01"),
        ("2024 05", "%Y %U", "2024-02-04"),
        ("Dienstag, 5. März 24", "%A, %d. %B %y", "2024-03-05"),
        ("2024030517", "%Y%m%d%H", "2024-03-05"),
    ],
)
def test_a_given_format_may_hold_weeks_and_any_language(text, form, date):
    assert days([text], date_format=form) == [date]


def test_numbers_that_could_be_weeks_or_months_need_the_format_or_the_step():
    with pytest.raises(GnbanError, match="`date_format` to '%Y%m' or '%G%V'"):
        days(["202402", "202403"])
    assert days(["202402"], step="week") == ["2024-01-08"]
    assert days(["202402"], step="month") == ["2024-02-01"]


@pytest.mark.parametrize(
    ("texts", "hours"),
    [
        (["1970-01-02", "1970-01-02T05:59:59.9", "1970-01-02 23:00:00+09:00"], [24, 29, 47]),
        (["1/13/1970 12:30 AM", "1/13/1970 12:05 PM", "1/13/1970 3:00:10 p.m."], [288, 300, 303]),
        (["35569.041666666", "35569,5"], [240_001, 240_012]),
    ],
)
def test_hours_are_those_on_the_clock(texts, hours):
    assert as_hours(pd.Index(texts), task(), "date").tolist() == hours
