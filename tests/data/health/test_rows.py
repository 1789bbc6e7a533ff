import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

from gnban_rdl.errors import GnbanError

from .shops import kinds, shop


def till_lines(mean, seed=0, ones=0.8):
    cells = shop(60, mean=mean, seed=seed)
    lines = cells.loc[cells.index.repeat(cells["units"])].reset_index(drop=True)
    return lines.assign(units=np.random.default_rng(seed).geometric(ones, len(lines)))


@pytest.mark.parametrize("rows", [shop(60), till_lines(3), shop(60, mean=0.5).query("units > 0")])
def test_an_export_appended_twice_is_refused_and_the_option_settles_it(read, rows):
    rows = rows.assign(line=range(len(rows)))
    twice = pd.concat([rows, rows], ignore_index=True)
    with pytest.raises(GnbanError, match=f"{len(rows):,} rows of sales are exact copies .* set `repeats`"):
        read(twice, ignore="line")
    once = read(rows, ignore="line").target
    assert_array_equal(read(twice, ignore="line", repeats="drop").target, once)
    assert_array_equal(read(twice, ignore="line", repeats="sum").target, 2 * once)


@pytest.mark.parametrize("again", ["date > '2024-06-20'", "store == 'North' and date.dt.day == 12", "index == 70"])
@pytest.mark.parametrize("step", ["day", "week"])
def test_copies_in_a_table_of_daily_totals_count_once(read, again, step):
    rows = shop(60)
    panel = read(pd.concat([rows, rows.query(again)]), step=step)
    assert_array_equal(panel.target, read(rows, step=step).target)
    assert [(finding.kind, finding.count) for finding in panel.findings] == [("repeated_rows", len(rows.query(again)))]


def test_till_lines_that_overlap_are_refused(read):
    lines = till_lines(3)
    with pytest.raises(GnbanError, match="exact copies"):
        read(pd.concat([lines, lines.query("date > '2024-06-25'")]))


def test_an_overlap_with_corrected_figures_is_refused_but_a_second_channel_is_summed(read):
    rows = shop(60)
    more = rows.query("date > '2024-06-20'").eval("units = units + 1")
    with pytest.raises(GnbanError, match="two rows for each series"):
        read(pd.concat([rows, more]))
    assert read(pd.concat([rows.assign(by="till"), more.assign(by="web")])).target.sum() == sum(
        table["units"].sum() for table in (rows, more)
    )


@pytest.mark.parametrize("ones", [0.5, 1])
@pytest.mark.parametrize("mean", [0.1, 1, 2, 30])
def test_real_till_lines_are_summed(read, mean, ones):
    lines = till_lines(mean, ones=ones)
    panel = read(lines)
    assert (np.nansum(panel.target), kinds(panel)) == (lines["units"].sum(), [])


def test_lines_that_differ_only_in_an_ignored_column_are_summed(read):
    rows = shop(30).assign(units=10)
    assert (read(pd.concat([rows.assign(receipt=1), rows.assign(receipt=2)]), ignore="receipt").target == 20).all()


@pytest.mark.parametrize("dates", [["2024-12-06"], ["2024-07-02"], ["2042-06-03", "2025-01-01"], ["1970-01-01"]])
def test_stray_dates_are_left_out(read, dates):
    rows = shop(60)
    strays = pd.DataFrame({"store": "North", "item": "new", "date": pd.to_datetime(dates), "units": 1})
    panel = read(pd.concat([rows, strays]))
    assert (panel.fingerprint, kinds(panel)) == (read(rows).fingerprint, ["stray_rows"])


def test_a_shop_that_reopens_is_no_stray_and_one_row_of_one_series_is_asked_about(read):
    reopened = pd.concat([shop(60), shop(1, end="2024-09-02")])
    assert read(reopened).origin == pd.Timestamp("2024-09-02")
    single = reopened.query("store == 'North' and item == 'i0'")
    with pytest.raises(GnbanError, match="one row on 2024-09-02, 64 days after"):
        read(single)
    assert read(single, as_is="stray_rows").origin == pd.Timestamp("2024-09-02")


def test_subtotals_are_left_out_and_a_brand_called_total_is_not(read):
    rows = shop(20)
    totals = rows.groupby(["store", "date"], as_index=False)["units"].sum().assign(item="Total")
    grand = rows.groupby("date", as_index=False)["units"].sum().assign(store="Grand Total", item=None)
    panel = read(pd.concat([rows, totals, grand]))
    assert (panel.fingerprint, kinds(panel)) == (read(rows).fingerprint, ["totals_row", "subtotals"])
    assert len(read(rows.replace("i0", "Total"))) == 12


@pytest.mark.parametrize(("before", "after"), [("001", "1"), ("1", "1.0"), ("North", "NORTH")])
def test_an_id_that_changes_its_spelling_is_named(load, daily, before, after):
    rows = daily([before], units=[5] * 20)
    rows.loc[15:, "item"] = after
    with pytest.raises(GnbanError, match="on some dates and") as error:
        load(rows.to_csv(index=False))
    assert {repr(before), repr(after)} <= set(str(error.value).split())
    assert len(load(rows, as_is="respelt_ids")) == len(load(daily([before, after], units=[5] * 20))) == 2


def test_keys_of_a_joined_table_are_matched_despite_their_case_or_zeros(load, daily):
    prices = "item,date,price\nNorth,2024-01-01,1\nNORTH,2024-01-02,2\n7,2024-01-01,3\n7,2024-01-02,4\n"
    panel = load(daily(["007", "North"], units=[1, 1]), {"prices": prices})
    assert panel.columns[0].dense().tolist() == [[3, 4], [1, 2]]
    assert panel.findings[0].examples == ("7 for 007", "NORTH for North")
    assert load(daily(["007"], units=[1]), {"items": "item,size\n007,1\n7,2\n"}).static["size"].tolist() == [1]


def test_a_spreadsheets_error_is_an_empty_cell_and_a_saved_index_is_no_column(load, daily):
    rows = daily("a", units=[1, 1, 1], price=["2.5", "#DIV/0!", "2.5"], __index_level_0__=[0, 1, 2])
    panel = load(rows, known="price")
    assert_array_equal([column.dense() for column in panel.columns], [[[2.5, np.nan, 2.5]]])
    assert kinds(panel) == ["error_cells"]
