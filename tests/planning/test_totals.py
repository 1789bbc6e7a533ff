import numpy as np
import pandas as pd
import pytest
from curves import curve_model
from laws import bells, paths_of
from small import sales

import gnban_rdl as gnban
from gnban_rdl.api import totals
from gnban_rdl.data.step import Step
from gnban_rdl.planning.periods import checked_period, periods
from gnban_rdl.scoring.hierarchy import Hierarchy
from gnban_rdl.scoring.wspl import quantile_wspl, wspl


@pytest.fixture(scope="module")
def model():
    return curve_model()


@pytest.mark.parametrize(
    ("step", "per", "week_start", "lengths"),
    [
        ("day", "week", None, [4, 7, 1]),
        ("day", "week", "saturday", [2, 7, 3]),
        ("day", "month", None, [4, 8]),
        ("day", "5", None, [5, 5, 2]),
        ("day", 10**30, None, [12]),
        ("day", "horizon", None, [12]),
        ("hour", "day", None, [12]),
        ("week", "month", None, [1, 4, 5, 2]),
    ],
)
def test_when_steps_are_cut_into_periods_then_they_follow_the_calendar(step, per, week_start, lengths):
    dates = Step(step).calendar(pd.Timestamp("2024-03-28"), 12)  # a Thursday
    assert [span.stop - span.start for span in periods(dates, checked_period(per, Step(step)), week_start)] == lengths


@pytest.mark.parametrize(("step", "per"), [("day", 0), ("day", "-7"), ("day", 1.5), ("day", "weak"), ("month", "week")])
def test_when_a_period_cannot_be_then_it_is_refused(step, per):
    with pytest.raises(gnban.GnbanError, match="Cannot sum per"):
        checked_period(per, Step(step))


def test_when_weeks_and_stores_are_summed_then_means_add_up_and_quantiles_are_those_of_the_samples(model):
    found = gnban.predict(model, per="week", by="store", quantiles=[0.95])
    assert found[["store", "steps", "forecast"]].to_numpy().tolist() == [
        [store, 7, pytest.approx(1400)] for store in "aabb"
    ]
    assert found["last_date"].dt.day.tolist() == [17, 24] * 2
    samples = gnban.predict(model, samples=1000)
    weeks = samples.groupby(["store", samples["date"].dt.isocalendar().week, "sample"])["value"].sum().unstack()
    assert found["q0.95"].tolist() == weeks.quantile(0.95, axis=1, interpolation="lower").tolist()
    assert (found["q0.95"] < 14 * 116).all()  # the sum of the daily quantiles


def test_when_samples_are_written_in_chunks_then_they_are_the_same(model, tmp_path, monkeypatch):
    whole = pd.DataFrame(gnban.predict(model, samples=3))
    monkeypatch.setattr(totals, "ROWS_AT_A_TIME", 1)
    gnban.predict(model, samples=3, out=tmp_path)
    pd.testing.assert_frame_equal(pd.read_parquet(tmp_path / "samples.parquet"), whole)
    assert len(whole) == 4 * 14 * 3


def test_when_no_sum_is_asked_for_then_the_model_forecasts_once(model, monkeypatch):
    calls, predict = [], model.forecaster.predict
    monkeypatch.setattr(model.forecaster, "predict", lambda *given: calls.append(given) or predict(*given))
    gnban.predict(model)
    assert len(calls) == 1


def test_when_a_model_has_no_quantiles_then_it_gives_sums_of_means_and_actuals_but_no_samples():
    table = sales(future=0)
    task = {"id": ["store", "item"], "time": "date", "target": "units", "horizon": 7, "model": "mean"}
    [row] = gnban.run(table, **task, by=[], per="horizon").forecast.to_dict("records")
    days = table.groupby("date")["units"].sum().to_numpy()
    assert list(row) == ["date", "last_date", "steps", "forecast", "actual"]
    assert (row["forecast"], row["actual"]) == pytest.approx((days[-35:-7].sum() / 4, days[-7:].sum()))
    with pytest.raises(gnban.GnbanError, match="Samples need a model with quantiles"):
        gnban.forecast(table, **task, samples=5)


@pytest.mark.parametrize("samples", [0, 2.5, True, 10**6])
def test_when_the_number_of_samples_cannot_be_then_it_is_refused(model, samples):
    with pytest.raises(gnban.GnbanError, match="whole number from 1 to 10,000"):
        gnban.predict(model, samples=samples)


def test_when_quantiles_miss_by_known_amounts_then_wspl_is_m5s_formula():
    paths = paths_of(bells(2, 1, mean=5, deviation=0))
    paths.history.target[:] = [[0] * 6 + [2, 4, 2, 4], [0] * 6 + [8, 4, 8, 4]]
    hierarchy, actual = Hierarchy(paths.history, [[], ["item"]], None), np.array([[7.0], [1.0]])
    # The nine levels average a half. The scales are 2, 2 and 4, and the series weigh 12 and 24.
    expected = [2 / 2 / 2, (12 * 2 / 2 / 2 + 24 * 4 / 2 / 4) / 36]
    assert wspl(hierarchy, actual, paths) == pytest.approx(expected)
    widened = np.array([10, 5, 5])[:, None, None] + np.array([0] * 8 + [9.0])
    assert quantile_wspl(hierarchy, actual, widened)[0] == pytest.approx(expected[0] + 0.005 / 2)
