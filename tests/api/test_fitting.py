import json

import numpy as np
import pandas as pd
import polars as pl
import pytest
from pandas.testing import assert_frame_equal
from small import QUICK, contents, sales, sales_spec

import gnban_rdl as gnban
from gnban_rdl import GnbanError

COLUMNS = (["store", "item"], "date", "units", 7, ["price", "event"])
PARTS = ["level", "trend", "seasonal", "generic", "drivers"]
ORIGIN = "2024-03-03"


@pytest.fixture(autouse=True)
def fine_tuning_is_kept(monkeypatch):
    """On so little data it is usually undone, and these tests would not see what it does."""
    monkeypatch.setattr("gnban_rdl.forecasters.gnban.default.tuning.SHARES", {0.0: 1e9, 1.0: 0})


def run_file(table, folder, **options):
    folder.mkdir()
    table.to_csv(folder / "sales.csv", index=False)
    gnban.run(sales_spec(folder / "sales.csv"), origin=ORIGIN, out=folder / "out", **options)
    return pd.read_parquet(folder / "out/forecast.parquet").drop(columns="actual")


@pytest.mark.parametrize("options", [{"settings": QUICK}, {"recipe": "paper", "settings": {"epochs": 1, "width": 8}}])
def test_when_all_that_is_unknown_at_the_origin_changes_then_no_forecast_does(tmp_path, options):
    table = sales(future=0)
    later = table["date"] > ORIGIN
    other = table.copy()
    other.loc[later, ["units", "visitors"]] = np.random.default_rng(1).poisson(500, (later.sum(), 2))
    newcomer = other[later & (other["item"] == "x")].assign(item="new", family="toys")
    first = run_file(table, tmp_path / "first", **options)
    assert_frame_equal(run_file(pd.concat([other, newcomer]), tmp_path / "second", **options), first, check_exact=True)
    assert first["forecast"].nunique() > 7


def test_when_the_seed_is_the_same_then_files_and_frames_in_any_order_give_one_forecast(tmp_path):
    table = sales()
    table.to_parquet(tmp_path / "sales.parquet")
    expected = gnban.forecast(table, *COLUMNS, settings=QUICK)
    for source in (pl.from_pandas(table), table.sample(frac=1, random_state=0), tmp_path / "sales.parquet"):
        assert_frame_equal(gnban.forecast(source, *COLUMNS, settings=QUICK), expected, check_exact=True)
    assert not gnban.forecast(table, *COLUMNS, settings=QUICK, seed=1).equals(expected)


def test_when_a_table_is_forecast_then_the_folder_holds_a_consistent_forecast(tmp_path):
    options = {"settings": QUICK, "quantiles": [0.9], "by": "family", "out": tmp_path, "csv": True}
    totals = gnban.forecast(sales(), *COLUMNS, **options)
    table = pd.read_parquet(tmp_path / "forecast.parquet")
    assert (len(table), set(table["item"])) == (42, {"007", "7", "x"})
    assert list(table["date"].unique()) == list(pd.date_range("2024-03-11", periods=7))
    np.testing.assert_allclose(table[PARTS].prod(axis=1), table["forecast"], rtol=1e-4)
    np.testing.assert_allclose(table["effect_price"] * table["effect_event"], table["drivers"], rtol=1e-4)
    assert table["q0.9"].between(table["q0.835"], table["q0.975"]).all()
    np.testing.assert_allclose(
        totals.query("family == 'tools'")["forecast"].sum(), table.query("item == 'x'")["forecast"].sum(), rtol=1e-6
    )
    assert {"forecast.csv", "totals.csv", "totals.parquet", "report.html", "model/model.json"} <= set(
        contents(tmp_path)
    )
    metrics = json.loads((tmp_path / "metrics.json").read_text())
    assert (metrics["settings"]["steps"], metrics["seed"], metrics["scores"]) == (12, 42, {})
    assert set(metrics["seconds"]) == {"load", "fit", "predict"}


def test_when_future_prices_are_missing_then_they_are_listed_unless_that_is_allowed():
    table = sales()
    table = table.drop(table.index[-1])
    with pytest.raises(GnbanError, match="b x 2024-03-17"):
        gnban.forecast(table, *COLUMNS, model="mean")
    assert len(gnban.forecast(table, *COLUMNS, model="mean", allow_missing=True)) == 42


def test_when_a_run_is_scored_then_its_scores_are_those_of_its_table():
    result = gnban.run(sales_spec(), sales(), model="mean")
    table = result.forecast
    ntae = 100 * (table["forecast"] - table["actual"]).abs().sum() / table["actual"].sum()
    assert result.summary().loc["mean", "ntae"] == pytest.approx(ntae)
    assert list(result.scores["model"]) == ["mean", "seasonal-naive", "naive"]


@pytest.mark.parametrize(
    ("table", "options", "message"),
    [
        (sales(days=10), {}, "too short"),
        (sales().drop(columns="units"), {}, "units"),
        (sales(), {"origin": "03/04/2024"}, "not a date"),
        (sales(), {"origin": "2024-03-10"}, "must be earlier"),
        (sales(), {"origin": "2031-01-01"}, "not an observed day"),
        (sales(), {"quantiles": [90]}, "between 0 and 1"),
        (sales(), {"by": "colour"}, "Cannot group by 'colour'"),
        (sales(), {"recipe": "best"}, "no recipe"),
        (sales(), {"epochs": 3}, "no option 'epochs'"),
        (sales(), {"settings": {"stepz": 3}}, "stepz"),
    ],
)
def test_when_input_is_bad_then_the_cause_is_named_and_the_earlier_folder_is_whole(earlier, table, options, message):
    before = contents(earlier)
    with pytest.raises(GnbanError, match=message):
        gnban.run(sales_spec(), table, out=earlier, **options)
    assert contents(earlier) == before


def test_when_the_disk_fills_at_the_last_file_then_the_earlier_folder_is_whole(earlier, monkeypatch):
    def full(*arguments):
        raise OSError("No space left on device")

    before = contents(earlier)
    monkeypatch.setattr("gnban_rdl.api.delivery.write_metrics", full)
    with pytest.raises(OSError, match="No space"):
        gnban.run(sales_spec(), sales(seed=1), model="naive", out=earlier)
    assert contents(earlier) == before


@pytest.fixture(scope="module")
def earlier(tmp_path_factory):
    out = tmp_path_factory.mktemp("earlier")
    gnban.run(sales_spec(), sales(), model="mean", out=out)
    return out
