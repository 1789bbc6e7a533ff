import pandas as pd
import pytest
from numpy import nan
from numpy.testing import assert_array_equal

from gnban_rdl.data.load import load_panel
from gnban_rdl.data.parsing.values import as_days, as_numbers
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
    ("texts", "message"), [(["2024-01-01", "2024-02-30"], "'2024-02-30'"), (["45299"], "not dates")]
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


@pytest.mark.parametrize(
    ("texts", "numbers"),
    [
        (["1,5", "1.234,5", "1.000"], [1.5, 1234.5, 1000]),
        (["1,234.5", "1,000", "$2", "1e+3"], [1234.5, 1000, 2, 1000]),
        (["1\N{NO-BREAK SPACE}234,5", "(3)", "4-", "\N{MINUS SIGN}5"], [1234.5, -3, -4, -5]),
        (["TRUE", "no", "NA", "1.250"], [1, 0, nan, 1.25]),
    ],
)
def test_numbers_are_read_as_their_column_writes_them(texts, numbers):
    assert_array_equal(as_numbers(pd.Index(texts), task(), "units"), numbers)


@pytest.mark.parametrize(("text", "semicolons", "with_comma"), [("1,234", False, 1.234), ("1.234", True, 1234)])
def test_an_ambiguous_decimal_mark_is_refused_with_the_option_that_settles_it(text, semicolons, with_comma):
    with pytest.raises(GnbanError, match="set `decimal`"):
        as_numbers(pd.Index([text]), task(), "units", semicolons)
    assert as_numbers(pd.Index([text]), task(decimal=","), "units", semicolons) == [with_comma]


@pytest.mark.parametrize("zone", ["Asia/Tokyo", "+05:30", "-03:30"])
def test_each_table_and_parquet_file_keeps_its_own_zone(tmp_path, zone):
    moments = pd.to_datetime(["2024-01-01 00:10", "2024-01-01 23:50"]).tz_localize(zone)
    pd.DataFrame({"item": "a", "date": moments, "units": [1, 2]}).to_parquet(tmp_path / "sales.parquet")
    weather = pd.DataFrame({"date": [pd.Timestamp("2024-01-01 23:00", tz="America/Denver")], "heat": 5})
    panel = load_panel(task(tables={"sales": "sales.parquet", "weather": {}}), tmp_path, {"weather": weather})
    assert (panel.origin, panel.target.tolist()) == (pd.Timestamp("2024-01-01"), [[3]])
    assert panel.columns[0].dense().tolist() == [[5]]
