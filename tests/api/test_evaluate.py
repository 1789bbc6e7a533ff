from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from small import NAN, panel_of, spec_of

from gnban_rdl.api.evaluate import evaluate, task_options
from gnban_rdl.errors import GnbanError
from gnban_rdl.forecasters.baselines import Naive
from gnban_rdl.forecasters.protocol import Options
from gnban_rdl.scoring.selection import origins


class Counted(Naive):
    fitted = ()

    def fit(self, history):
        self.fitted += (history.observed,)


def naive():
    return Counted(Options())


def test_when_no_origin_is_given_then_the_last_horizon_is_held_out():
    outcome = evaluate(spec_of(2), panel_of([range(10)]), naive())
    assert outcome.prediction.mean.tolist() == [[7, 7]]
    assert outcome.actual.tolist() == [[8, 9]]
    assert list(outcome.dates) == [pd.Timestamp("2024-01-09"), pd.Timestamp("2024-01-10")]
    assert list(outcome.metrics["scores"]) == ["counted", "seasonal-naive", "naive", "mean"]


def test_when_the_task_has_windows_then_one_fit_serves_a_rolling_origin():
    model = naive()
    outcome = evaluate(spec_of(2, windows=3), panel_of([range(10)]), model)
    assert model.fitted == (4,)
    assert outcome.prediction.mean.tolist() == outcome.baselines["naive"].tolist() == [[3, 3, 5, 5, 7, 7]]
    assert outcome.actual.tolist() == [[4, 5, 6, 7, 8, 9]]


def test_when_the_window_runs_past_the_data_then_only_the_known_steps_are_scored():
    outcome = evaluate(spec_of(3), panel_of([range(10)]), naive(), pd.Timestamp("2024-01-09"))
    np.testing.assert_equal(outcome.actual, [[9, NAN, NAN]])
    assert outcome.metrics["scores"]["naive"]["wrmsse_uw"] == 1


def test_when_a_series_starts_after_the_origin_then_a_backtest_leaves_it_out_and_counts_it():
    outcome = evaluate(spec_of(1), panel_of([[NAN, NAN, NAN, 5], [1, 2, 3, 4]]), naive())
    assert list(outcome.history.keys["item"]) == ["1"]
    assert outcome.metrics["left_out"] == {"not_started": 1, "not_top": 0}


def test_when_the_future_is_forecast_then_a_series_without_sales_is_kept_and_nothing_is_scored():
    panel = panel_of([[NAN] * 4, [1, 2, 3, 4]])
    outcome = evaluate(spec_of(1), panel, naive(), panel.origin)
    assert outcome.prediction.mean.tolist() == [[0], [4]]
    assert (outcome.actual, outcome.metrics["scores"]) == (None, {})


def test_when_top_series_are_chosen_then_only_sales_from_the_start_to_validation_count():
    panel = panel_of([[99, 0, 0, 0, 0], [0, 1, 1, 0, 0], [0, 0, 1, 99, 0], [0, 0, 0, 0, 99]])
    outcome = evaluate(spec_of(1, top_series=1, start="2024-01-02"), panel, naive())
    assert list(outcome.history.keys["item"]) == ["1"]
    assert outcome.metrics["left_out"]["not_top"] == 3


def test_when_a_backtest_has_three_windows_then_they_lie_end_to_end():
    days = origins(spec_of(3, origin="2024-01-15"), panel_of([range(30)]), 3)
    assert [day.day for day in days] == [9, 12, 15]


def test_when_the_history_is_too_short_then_one_line_says_what_is_needed():
    with pytest.raises(GnbanError, match=r"too short: it has 10 days.*needs 8 to learn from, besides the 7"):
        evaluate(spec_of(7), panel_of([range(10)]), naive())


def test_when_a_model_forecasts_nan_then_it_is_refused():
    class Broken(Naive):
        def predict(self, history, *more):
            return replace(super().predict(history), mean=np.float32([[NAN]]))

    with pytest.raises(GnbanError, match="not finite"):
        evaluate(spec_of(1), panel_of([range(5)]), Broken(Options()))


def test_when_the_recipe_is_the_papers_then_the_tasks_settings_yield_to_the_users():
    spec = spec_of(1, start="2024-01-02", paper={"learning_rate": 0.1, "epochs": 9})
    options = task_options(spec, Options(recipe="paper", settings={"epochs": 1}))
    assert (options.start, options.settings) == ("2024-01-02", {"learning_rate": 0.1, "epochs": 1})
    assert task_options(spec, Options()).settings == {}
