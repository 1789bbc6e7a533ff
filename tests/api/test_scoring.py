import numpy as np
import pandas as pd
import pytest
from pandas.testing import assert_frame_equal
from small import sales, sales_spec

import gnban_rdl as gnban
from gnban_rdl import GnbanError

DAYS = pd.date_range("2024-01-01", periods=40)
SOLD = pd.DataFrame([(item, day, units) for item, units in (("a", 10), ("b", 30)) for day in DAYS])
SOLD = SOLD.set_axis(["item", "date", "units"], axis=1)


def flat(a=12, b=24, first=30, days=5, column="forecast"):
    rows = [
        (item, day, units) for item, units in (("a", a), ("b", b)) for day in pd.date_range(DAYS[first], periods=days)
    ]
    return pd.DataFrame(rows, columns=["item", "date", column])


def errors(result, model="forecast"):
    return result.summary().loc[model, ["ntae", "bias"]].tolist()


def test_when_a_backtests_file_is_scored_then_every_score_is_the_backtests(tmp_path):
    tested = gnban.backtest(sales_spec(), sales(), windows=2, models=["mean", "last-year"], out=tmp_path / "tested")
    scored = gnban.score(tmp_path / "tested", sales_spec(), sales(), out=tmp_path / "scored")
    for name in ("scores", "by_level", "by_step", "forecast"):
        assert_frame_equal(getattr(scored, name), getattr(tested, name))
    assert (tmp_path / "scored/report.html").exists()


def test_when_an_output_folder_is_scored_then_its_model_says_how_to_read_the_sales(tmp_path):
    table = sales().rename(columns={"date": "day"})
    table.to_csv(tmp_path / "sales.csv", index=False)
    table[["store", "item", "day", "visitors", "units"]].to_csv(tmp_path / "bare.csv", index=False)
    names = {"id": ["store", "item"], "time": "day", "target": "units", "known": "price"}
    run = gnban.run(table, **names, horizon=7, model="last-year", out=tmp_path / "last-year")
    for actual in ("sales.csv", "bare.csv"):
        assert_frame_equal(gnban.score(tmp_path / "last-year", tmp_path / actual).scores, run.scores)


@pytest.mark.parametrize("column", ["forecast", "units", "Prognose"])
@pytest.mark.parametrize("first_sale", [0, 30])
def test_when_anyones_table_is_scored_then_no_column_needs_a_name(tmp_path, column, first_sale):
    flat(column=column).rename(columns=str.upper).to_csv(tmp_path / "erp.csv", index=False)
    result = gnban.score(tmp_path / "erp.csv", SOLD[SOLD["date"] >= DAYS[first_sale]], out=tmp_path / "out")
    assert errors(result, "erp") == pytest.approx([100 * (2 + 6) / 40, 100 * (2 - 6) / 40])
    assert ("naive" in result.summary().index) == (first_sale == 0)


def test_when_a_table_holds_the_actuals_too_then_they_are_not_taken_for_its_forecast():
    usual = {"item": "unique_id", "date": "ds", "units": "y"}
    table = flat(column="ETS").merge(SOLD).assign(cutoff=DAYS[29]).rename(columns=usual)
    assert errors(gnban.score(table, SOLD.rename(columns=usual))) == pytest.approx([20, -10])
    table["Theta"] = table["y"] / 2
    with pytest.raises(GnbanError, match="--column"):
        gnban.score(table, SOLD.rename(columns=usual))
    assert errors(gnban.score(table, SOLD.rename(columns=usual), column="Theta")) == pytest.approx([50, -50])


def test_when_forecasts_cover_different_rows_then_both_are_scored_on_those_they_share():
    theirs = flat(a=15, days=3).query("item == 'a'")
    result = gnban.score({"ours": flat(), "theirs": theirs}, SOLD)
    assert errors(result, "ours") + errors(result, "theirs") == pytest.approx([20, 20, 50, 50])
    assert (len(result.forecast), result.metrics["runs"][0]["left_out"]) == (6, {"not_in_every_forecast": 1})


def test_when_a_table_has_quantiles_then_their_coverage_is_scored():
    table = flat().assign(**{"q0.025": 9, "q0.975": 20})
    assert gnban.score(table, SOLD).scores["coverage_95"][0] == 50


def test_when_nights_are_scored_then_the_limits_hold_for_the_latest_with_sales(tmp_path):
    for name, first, a in (("z", 30, 50), ("y", 38, 6), ("x", 34, 10)):
        flat(a, 30, first).to_csv(tmp_path / f"{name}.csv", index=False)
    flat(first=39).assign(date=lambda table: table["date"] + pd.Timedelta(days=1)).to_parquet(tmp_path / "w.parquet")
    result = gnban.score(tmp_path, SOLD, max_error=11, max_bias=9)
    np.testing.assert_allclose(result.over_time()[["steps", "ntae", "bias"]], [[5, 100, 100], [5, 0, 0], [2, 10, -10]])
    assert result.breaches == [f"{tmp_path.name} from 2024-02-07 has bias -10.0%, and the limit is 9%."]
    assert gnban.score(tmp_path, SOLD, horizon=1).over_time()["steps"].tolist() == [1, 1, 1]


def test_when_many_nights_keep_only_recent_history_then_the_scores_are_the_same(monkeypatch, tmp_path):
    tested = gnban.backtest(sales_spec(), sales(days=400), windows=2, models="mean")
    monkeypatch.setattr("gnban_rdl.api.scoring.KEPT_CELLS", 1)
    scored = gnban.score({"mean": tested.forecast}, sales_spec(), sales(days=400), out=tmp_path)
    assert scored.outcome.history.observed == 364
    assert_frame_equal(scored.scores, tested.scores)


def test_when_a_shell_lists_the_nights_then_they_are_one_forecast(tmp_path):
    for day in DAYS[30:32]:
        gnban.forecast(SOLD[SOLD["date"] <= day], "item", "date", "units", 3, model="mean", out=tmp_path / str(day.day))
    assert gnban.score(sorted(tmp_path.iterdir()), SOLD).over_time()["model"].tolist() == [tmp_path.name] * 2
    with pytest.raises(GnbanError, match="would replace the forecast"):
        gnban.score(tmp_path, SOLD, out=tmp_path / "31")


@pytest.mark.parametrize(
    ("forecasts", "options", "message"),
    [
        (pd.concat([flat(), flat()]), {}, "several rows for one series and day"),
        (flat().replace({"a": "A", "b": "B"}), {}, "no series in common"),
        (flat(days=8).query("date.dt.day_of_week == 2"), {}, "--step"),
        (flat().assign(date=lambda table: table["date"] + pd.Timedelta(days=10)), {}, "hold nothing"),
        (flat().assign(forecast="many"), {}, "'many', which is not a number"),
        (flat().drop(columns="item"), {"id": "item", "target": "units"}, "no column 'item'"),
        (flat(), {"column": "mean"}, "No forecast has a column 'mean'"),
        ({"ours": [flat(), flat()]}, {}, "both 'ours' from 2024-01-30"),
        ([], {}, "no forecast"),
    ],
)
def test_when_a_forecast_cannot_be_scored_then_one_line_says_why(forecasts, options, message):
    with pytest.raises(GnbanError, match=message):
        gnban.score(forecasts, SOLD, **options)
