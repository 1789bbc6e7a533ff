from decimal import Decimal

import numpy as np
import pandas as pd
import pytest
from numpy import nan
from numpy.testing import assert_array_equal

from gnban_rdl.errors import GnbanError

GAPPY = "item,date,units\na,2024-01-01,1\na,2024-01-04,4\nb,2024-01-02,2\nb,2024-01-03,\nc,2024-01-05,\n"


def test_missing_dates_are_zero_after_the_first_row_and_empty_targets_are_unknown(load):
    panel = load(GAPPY)
    assert_array_equal(panel.target, [[1, 0, 0, 4], [nan, 2, nan, 0], [nan] * 4])
    assert panel.notes == (
        "1 series have no target yet, and count as new.",
        "3 series-days after a series' first row have no row, and count as zero.",
        "1 series-days have an empty target, and count as unknown.",
    )


def test_missing_dates_declared_unknown_stay_unknown(load):
    assert_array_equal(load(GAPPY, missing="unknown").target[0], [1, nan, nan, 4])


def test_returns_are_netted_within_a_day_and_then_clipped(load):
    panel = load("item,date,units\na,2024-01-01,5\na,2024-01-01,-2\na,2024-01-02,-3\na,2024-01-02,1\na,2024-01-03,1\n")
    assert_array_equal(panel.target, [[3, 0, 1]])


def test_rows_marked_out_of_stock_are_unknown(load, daily):
    panel = load(daily("a", units=[3, 0, 1, 2], gone=[False, True, True, False]), out_of_stock="gone")
    assert_array_equal(panel.target, [[3, nan, nan, 2]])
    assert not panel.columns


def test_flat_spiky_and_short_series_beside_long_ones_keep_their_values(load):
    days = pd.date_range("2021-01-01", "2023-12-31")
    units = {"constant": 5, "spiky": np.where(days.day == 1, 900, 0), "zero": 0}
    parts = [pd.DataFrame({"item": item, "date": days, "units": values}) for item, values in units.items()]
    panel = load(pd.concat([*parts, pd.DataFrame({"item": "young", "date": days[-21:], "units": 2})]))
    assert np.nansum(panel.target, axis=1).tolist() == [5 * 1095, 900 * 36, 42, 0]
    assert np.isnan(panel.target).sum(axis=1).tolist() == [0, 0, 1095 - 21, 0]


@pytest.mark.parametrize("seed", range(5))
def test_random_till_lines_match_a_pivot_in_any_order(load, seed):
    rng = np.random.default_rng(seed)
    dates = pd.Timestamp("2024-01-01") + pd.to_timedelta(rng.integers(0, 20, 150), "D")
    lines = pd.DataFrame({"item": rng.integers(0, 12, 150), "date": dates, "units": rng.integers(-9, 30, 150) / 10})
    lines = lines.assign(price=rng.random(150).round(2), shelf=rng.choice(list("xyz"), 150), size=lines["item"] % 3)
    table = lines.pivot_table("units", "item", "date", "sum").reindex(columns=pd.date_range(dates.min(), dates.max()))
    expected = table.fillna(0).clip(lower=0).where(table.notna().cummax(axis=1))

    panel = load(lines, known="price")
    np.testing.assert_allclose(panel.target, expected, atol=1e-6)
    shuffled = lines.sample(frac=1, random_state=seed)[lines.columns[::-1]]
    assert load(shuffled.to_csv(index=False), known="price").fingerprint == panel.fingerprint


def test_ids_007_and_7_stay_apart_and_come_back_as_written(load):
    panel = load("item,date,units\n7,2024-01-01,1\n007,2024-01-01,2\nNA,2024-01-01,3\n")
    assert dict(zip(panel.keys["item"], panel.target[:, 0], strict=True)) == {"007": 2, "7": 1, "NA": 3}


@pytest.mark.parametrize(
    "ids", [[1, 2, 10], ["1", "2", "10"], ["001", "002", "010"], ["S1", "S2", "S10"], [1.0, 2.0, 10.0]]
)
def test_ids_of_any_type_keep_their_type_and_give_one_order(load, ids):
    panel = load(pd.DataFrame({"item": ids, "date": "2024-01-01", "units": [5, 6, 7]}).iloc[::-1])
    assert [(key, type(key)) for key in panel.keys["item"].tolist()] == [(key, type(key)) for key in ids]
    assert panel.target[:, 0].tolist() == [5, 6, 7]


def test_ids_that_differ_only_in_case_stay_apart_with_a_note(load):
    panel = load("item,date,units\nTea,2024-01-01,1\nTEA,2024-01-01,2\n")
    assert len(panel) == 2
    assert "'TEA' and 'Tea'" in panel.notes[0]


def test_polars_and_indexed_pandas_frames_give_the_plain_frames_panel(load, daily):
    pl = pytest.importorskip("polars")
    frame = daily(units=[1, 2, 3], shelf=["x", None, "y"])
    expected = load(frame).fingerprint
    assert load(pl.from_pandas(frame).with_columns(pl.col("shelf").cast(pl.Categorical))).fingerprint == expected
    assert load(frame.astype({"item": "category"}).set_index(["item", "date"])).fingerprint == expected


def test_rows_coded_in_many_batches_give_the_same_panel(load, daily, monkeypatch):
    frame = daily(map(str, range(150)), units=range(30), shelf=list("xyz") * 10)
    expected = load(frame).fingerprint
    monkeypatch.setattr("gnban_rdl.data.parsing.rows.BATCH_ROWS", 100)
    assert load(frame).fingerprint == expected


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ("", "has no rows"),
        (",2024-01-01,1\n", "'item' of sales is empty in 1"),
        ("a,2024-01-01,1\nb,,1\n", "row of totals"),
        ("a,2024-01-01,\n", "'units' of sales is empty"),
        ("a,2024-01-01,about 3\n", "'about 3', which is not a number"),
        ("a,2024-01-01,1e99\n", "'1e99', which is not a number"),
    ],
)
def test_unusable_rows_are_refused_by_name(load, rows, message):
    with pytest.raises(GnbanError, match=message):
        load("item,date,units\n" + rows)


def test_too_many_cells_are_refused_before_they_are_allocated(load):
    days = pd.date_range("1970-01-01", periods=19_000)
    with pytest.raises(GnbanError, match="114,000 series by 19,000 steps"):
        load(pd.DataFrame({"item": range(114_000), "date": np.tile(days, 6), "units": 1}))


def test_long_decimal_ids_from_a_database_stay_apart(load):
    ids = [Decimal("12345678901234567891"), Decimal("12345678901234567892")]
    panel = load(pd.DataFrame({"item": ids, "date": "2024-01-01", "units": Decimal("1.500")}))
    assert (panel.keys["item"].tolist(), panel.target.tolist()) == (list(map(str, ids)), [[1.5], [1.5]])
