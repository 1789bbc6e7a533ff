from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from relbench.modeling.graph import get_node_train_table_input

from gnban_rdl.data.step import Step
from gnban_rdl.errors import GnbanError
from gnban_rdl.relbench_io.dataset import ForecastDataset
from gnban_rdl.relbench_io.task import ForecastTask, TotalTask


@pytest.fixture
def task(spec, panel):
    return ForecastTask(ForecastDataset(spec, panel))


def test_training_origins_are_weekly_and_only_for_series_that_have_begun(task):
    rows = task.get_table("train").df.groupby("timestamp")["series_id"].agg(list)
    assert dict(zip(rows.index.day, rows, strict=True)) == {4: [0, 1], 11: [0, 1, 2], 18: [0, 1, 2], 25: [0, 1, 2]}


def test_targets_reach_the_stock_loader_in_date_order(task):
    inputs = get_node_train_table_input(task.get_table("val"), task)
    assert inputs.target.tolist() == [[71, 70, 69], [171, 170, 169], [271, 270, 269]]
    assert inputs.time[0] == pd.Timestamp("2024-01-29").timestamp()


def test_test_table_hides_its_target(task):
    assert list(task.get_table("test").df) == ["timestamp", "series_id"]


def test_evaluate_leaves_out_unknown_days_but_not_missing_forecasts(task):
    forecast = np.array([[72.0, 67, 66], [168, 0, 166], [268, 267, 266]])
    assert task.evaluate(forecast) == pytest.approx({"mae": 4 / 8, "rmse": (16 / 8) ** 0.5})
    forecast[0, 0] = np.nan
    assert np.isnan(task.evaluate(forecast)["mae"])


def test_forecast_of_another_shape_is_refused(task):
    with pytest.raises(GnbanError, match="shape"):
        task.evaluate(np.zeros(3))


def test_totals_leave_out_horizons_with_an_unknown_day(task):
    assert TotalTask(task.dataset).get_table("test", mask_input_cols=False).df["target"].tolist() == [201, 801]


@pytest.mark.parametrize("freq", ["MS", "ME"])
def test_monthly_task_with_several_windows_rolls_by_calendar_months(spec, panel, freq):
    monthly = replace(panel, step=Step.MONTH, dates=pd.date_range("2020-01-01", periods=42, freq=freq))
    task = ForecastTask(ForecastDataset(spec.model_copy(update={"windows": 2}), monthly))
    assert task.get_table("test").df["timestamp"].dt.strftime("%Y-%m").unique().tolist() == ["2022-05", "2022-08"]
    assert task.get_db().table_dict["event"].df["known_at"].dt.strftime("%Y-%m").tolist() == ["2020-03"]


def test_a_runs_histories_and_labels_are_the_test_splits(spec, panel):
    task = ForecastTask(ForecastDataset(spec.model_copy(update={"windows": 2}), panel, pd.Timestamp("2024-01-30")))
    assert [history.target[0, -1] for history in task.histories("test")] == [71, 68]
    np.testing.assert_array_equal(task.labels("test")[0], [70, 69, 68, 67, 66, np.nan])
    assert task.dataset.left_out == {"not_started": 1, "not_top": 0}


def test_test_split_needs_no_room_for_validation(spec, panel):
    task = ForecastTask(ForecastDataset(spec, panel, pd.Timestamp("2024-01-04")))
    assert task.labels("test").tolist() == [[96, 95, 94], [196, 195, 194]]
    with pytest.raises(GnbanError, match="too short"):
        task.get_table("val")


def test_totals_are_scored_by_relbenchs_metric_too(task):
    totals = [3 * (base - day - 2) for base in (100, 200, 300) for day in (3, 10, 17, 24) if (base, day) != (300, 3)]
    assert TotalTask(task.dataset).evaluate(np.array([211, 791]))["nmae"] == pytest.approx(10 / np.std(totals, ddof=1))


@pytest.mark.parametrize(("step", "length"), [("hour", "3h"), ("2 weeks", "42D"), ("quarter", "273D")])
def test_timedelta_is_the_horizons_length(spec, panel, step, length):
    panel = replace(panel, step=Step(step), dates=Step(step).calendar(pd.Timestamp("2020-01-01"), 42))
    task = ForecastTask(ForecastDataset(spec, panel))
    assert abs(task.timedelta / pd.Timedelta(length) - 1) < 0.01
    assert task.get_db().table_dict["event"].df["known_at"].tolist() == [panel.dates[2], panel.dates[30]]
