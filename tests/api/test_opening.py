import json
import pickle
import warnings

import pandas as pd
import polars as pl
import pytest
from pandas.testing import assert_frame_equal
from small import sales, sales_spec

import gnban_rdl as gnban
from gnban_rdl import GnbanError
from gnban_rdl.storage.model_folder import read_model, write_model

NAMES = {"id": ["store", "item"], "time": "date", "target": "units", "horizon": 7, "known": ["price", "event"]}
ONE = pd.DataFrame({"ds": pd.date_range("2024-01-01", periods=30), "y": range(30)})


def test_when_a_task_is_a_table_or_a_dict_then_it_scores_as_its_specification_does(tmp_path):
    sales().to_csv(tmp_path / "sales.csv", index=False)
    expected = gnban.run(sales_spec(), sales(), model="mean").scores
    for result in (
        gnban.run(sales(), **NAMES, model="mean"),
        gnban.run(pl.from_pandas(sales()), **NAMES, model="mean"),
        gnban.run(NAMES, sales(), model="mean"),
        gnban.run(NAMES | {"tables": {"sales": "sales.csv"}}, tmp_path, model="mean"),
        gnban.backtest(tmp_path / "sales.csv", **NAMES, models="mean", windows=1),
    ):
        assert_frame_equal(result.scores, expected)


def test_when_a_key_comes_with_a_task_then_it_wins():
    assert gnban.run(sales_spec(), sales(), horizon=3, model="mean").forecast["date"].nunique() == 3


def test_when_columns_have_the_usual_names_then_none_is_named(tmp_path):
    two = pd.concat([ONE.assign(unique_id="a"), ONE.assign(unique_id="b", y=5)])
    two.to_parquet(tmp_path / "two.parquet")
    for table in (two, tmp_path / "two.parquet"):
        found = gnban.forecast(table, horizon=1, model="naive")
        assert found[["unique_id", "forecast"]].to_numpy().tolist() == [["a", 29], ["b", 5]]


def test_when_there_is_one_series_then_every_verb_goes_without_an_id(tmp_path):
    model = gnban.fit(ONE, horizon=2, model="naive")
    assert gnban.predict(model, out=tmp_path).to_dict("list") == {
        "date": [pd.Timestamp("2024-01-31"), pd.Timestamp("2024-02-01")],
        "forecast": [29, 29],
    }
    assert (
        gnban.score(tmp_path, pd.concat([ONE, ONE[-1:].assign(ds=pd.Timestamp("2024-01-31"))])).scores["ntae"][0] == 0
    )
    assert gnban.backtest(ONE, horizon=1, models="naive", out=tmp_path).summary().loc["naive", "wrmsse_vol"] == 1
    assert repr(model) == "<Model naive for sales: y, 2 days ahead>"


def test_when_the_id_is_empty_on_purpose_then_the_series_are_summed():
    two = pd.concat([ONE.assign(shop=1), ONE.assign(shop=2, y=100)])
    assert gnban.forecast(two, id=[], horizon=1, model="naive")["forecast"].tolist() == [129]


def test_when_steps_are_hours_then_every_table_keeps_the_hour(tmp_path):
    hours = pd.DataFrame({"unique_id": "a", "ds": pd.date_range("2024-01-01", periods=400, freq="h"), "y": range(400)})
    options = {"horizon": 3, "step": "hour", "origin": "2024-01-15T14:00", "out": tmp_path, "csv": True}
    gnban.run(hours, model="naive", by=[], **options)
    for name in ("forecast.csv", "totals.csv"):
        assert pd.read_csv(tmp_path / name)["date"].tolist() == [f"2024-01-15 {hour}:00:00" for hour in (15, 16, 17)]
    assert json.loads((tmp_path / "metrics.json").read_text())["origin"] == "2024-01-15 14:00"
    tested = gnban.backtest(hours, models="naive", windows=2, **options)
    assert set(pd.read_csv(tmp_path / "scores.csv")["origin"]) == {"2024-01-15 11:00:00", "2024-01-15 14:00:00"}
    assert_frame_equal(gnban.score({"naive": tmp_path / "forecast.csv"}, hours, step="hour").scores, tested.scores)


def test_when_a_result_is_shown_in_a_notebook_then_it_has_its_scores_and_a_picture(tmp_path):
    result = gnban.run(sales().replace({"a": "<b>"}), **NAMES, name="<i>", model="mean")
    page = result._repr_html_()
    assert "&lt;i&gt;: 6 series, 7 days ahead of 2024-03-03." in page
    assert f"{result.scores['ntae'][0]:.2f}" in page
    assert result.plot()._repr_png_().startswith(b"\x89PNG")
    table = gnban.forecast(ONE, horizon=2, model="naive")
    table.plot().save(tmp_path / "one.svg")
    assert type(table) is pd.DataFrame
    assert "<svg" in (tmp_path / "one.svg").read_text()
    assert_frame_equal(pickle.loads(pickle.dumps(table)), table)


def test_when_frames_stand_for_all_of_a_tasks_files_then_nothing_is_downloaded(monkeypatch):
    monkeypatch.setattr("gnban_rdl.api.registry.fetch", lambda *arguments: pytest.fail("asked for a download"))
    task = NAMES | {"tables": {"sales": "absent.csv"}, "download": {"competition": "some-competition"}}
    assert "units" in gnban.check(task, {"sales": sales()})["column"].tolist()


def test_when_a_saved_model_names_a_file_as_its_plugin_then_the_file_is_not_read(tmp_path):
    gnban.fit(ONE, horizon=2, model="naive", out=tmp_path)
    (tmp_path / "task.yaml").write_text("{time: ds, target: y, horizon: 2, tables: {sales: absent.csv}}")
    record, arrays = read_model(tmp_path)
    write_model(tmp_path / "changed", record | {"plugin": str(tmp_path / "task.yaml")}, arrays)
    with pytest.raises(GnbanError, match="is not installed"):
        gnban.predict(tmp_path / "changed")


def test_when_a_saved_model_names_a_file_outside_its_data_then_it_is_refused(tmp_path):
    (tmp_path / "data").mkdir()
    ONE.to_csv(tmp_path / "outside.csv", index=False)
    task = {"time": "ds", "target": "y", "horizon": 1, "tables": {"sales": "../outside.csv"}}
    fitted = gnban.fit(task, tmp_path / "data", model="naive", out=tmp_path / "fitted")
    assert gnban.predict(fitted, tmp_path / "data")["forecast"].tolist() == [29]
    for verb in (gnban.predict, gnban.future):
        with pytest.raises(GnbanError, match="outside the data"):
            verb(tmp_path / "fitted", tmp_path / "data")


@pytest.mark.parametrize("data", ["parts", "parts/*.parquet", "parts/1.parquet"])
def test_when_a_model_of_one_table_is_given_other_files_then_they_are_its_table(tmp_path, data):
    ONE.to_csv(tmp_path / "sales.csv", index=False)
    gnban.fit(tmp_path / "sales.csv", horizon=1, model="naive", out=tmp_path / "fitted")
    (tmp_path / "parts").mkdir()
    ONE[:9].to_parquet(tmp_path / "parts/0.parquet")
    ONE[9:].assign(y=lambda rows: rows["y"] + 1).to_parquet(tmp_path / "parts/1.parquet")
    assert gnban.predict(tmp_path / "fitted", tmp_path / data)["forecast"].tolist() == [30]


def test_when_the_data_is_clean_then_nothing_is_warned_of():
    with warnings.catch_warnings(action="error", category=gnban.GnbanWarning):
        assert gnban.run(sales(), **NAMES, model="mean").findings == ()


@pytest.mark.parametrize(
    ("task", "options", "message"),
    [
        (ONE, {}, "needs a horizon"),
        ("sales.csv", {}, "needs a horizon"),
        (sales(), {"horizon": 7}, "--time which column holds the dates: the columns are store, item, date"),
        (sales(), {"horizon": 7, "time": "date", "target": "units"}, "differ in 'store'.*--id"),
        (ONE, {"horizon": 7, "data": ONE}, "The table is the data"),
        (ONE, {"horizon": 7, "contry": "DE"}, "Did you mean country"),
        ({"tim": "ds", "target": "y", "horizon": 1}, {"data": ONE}, "perhaps meant as time"),
        ([1, 2], {"horizon": 1}, "not a pandas or Polars"),
    ],
)
def test_when_a_task_is_incomplete_then_one_line_says_what_it_lacks(task, options, message):
    with pytest.raises(GnbanError, match=message):
        gnban.fit(task, model="mean", **options)
