import json
from datetime import date
from math import sqrt

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pytest import approx
from small import NAN, history_of

from gnban_rdl.data.panel import Column
from gnban_rdl.errors import GnbanError
from gnban_rdl.forecasters.protocol import QUANTILES, Prediction
from gnban_rdl.scoring.errors import series_errors
from gnban_rdl.scoring.scorer import Scorer


def score(past, actual, forecast, quantiles=None, persistence=None, panel=None, **options):
    actual, forecast = np.float32(actual), np.float32(forecast)
    persistence = forecast if persistence is None else np.float32(persistence)
    history = history_of(past, options.pop("horizon", actual.shape[1]), **(panel or {}))
    return Scorer(history, actual, persistence, **options).scores(Prediction(forecast, quantiles or {}))


def test_when_two_series_differ_in_volume_then_only_wrmsse_vol_weights_them():
    # Scales 4 and 1, squared errors 16 and 1, volumes 8 and 2.
    scores = score([[1, 3, 1, 3], [0, 1, 0, 1]], [[5, 5], [1, 1]], [[1, 1], [0, 2]])
    assert scores["wrmsse_uw"] == approx((2 + 1) / 2)
    assert scores["wrmsse_vol"] == approx(2 * 0.8 + 1 * 0.2)
    assert scores["wrmsse_m5"] is None
    assert scores["bias"] == approx(100 * (4 - 12) / 12)
    assert scores["ntae"] == approx(100 * 10 / 12)


def test_when_history_has_nan_then_it_is_zero_before_the_first_row_and_skipped_after():
    # The changes are 0, 3 and 1.
    assert score([[NAN, NAN, 3, NAN, 5, 6]], [[2]], [[0]])["wrmsse_uw"] == approx(2 / sqrt(10 / 3))


def test_when_the_task_has_a_start_then_earlier_days_leave_the_scale_alone():
    assert score([[90, NAN, 1, 3]], [[2]], [[0]], start=date(2024, 1, 2))["wrmsse_uw"] == approx(1)


def test_when_a_series_has_no_scale_or_no_actual_then_it_is_counted_and_left_out():
    scores = score([[1, 3], [5, 5], [0, 1]], [[4], [5], [NAN]], [[0], [5], [9]])
    assert scores["wrmsse_uw"] == scores["wrmsse_vol"] == approx(2)
    assert scores["undefined"] == {"rmsse": 2, "mape": 1}


def test_when_nothing_ever_sold_then_no_score_is_shown_as_perfect():
    scores = json.loads(json.dumps(score([[0, 0, 0]], [[0]], [[0]], levels=[[], ["item"]]), allow_nan=False))
    names = ["wrmsse_vol", "wrmsse_uw", "wrmsse_m5", "bias", "ntae", "mape_p90", "mape_variance", "pinball"]
    assert [scores[name] for name in names] == [None] * len(names)


def test_when_levels_are_given_then_scales_start_at_the_first_sale_and_weights_are_money():
    price = Column("price", "numerical", True, np.float32([[1], [6]]), np.arange(2), np.zeros(4, np.int64))
    past, panel = [[0, 0, 4, 2], [1, 0, 1, 0]], {"columns": (price,)}
    scores = score(past, [[3], [2]], [[1], [5]], panel=panel, levels=[[], ["item"]], price="price")
    total = 1 / sqrt((1 + 25 + 9) / 3)
    items = (2 / 2) * 6 / 18 + (3 / 1) * 12 / 18
    assert [level["wrmsse"] for level in scores["by_level"]] == approx([total, items])
    assert scores["wrmsse_m5"] == approx((total + items) / 2)


def test_when_a_level_names_no_static_column_then_it_is_refused():
    with pytest.raises(GnbanError, match="Cannot group by 'region'"):
        score([[1, 2]], [[1]], [[1]], levels=[["region"]])


def test_when_an_actual_is_unknown_then_its_forecast_stays_out_of_the_total():
    scores = score([[1, 2], [1, 2]], [[4], [NAN]], [[5], [100]])
    assert scores["by_level"][0]["ntae"] == scores["bias"] == approx(25)


def test_when_errors_tie_with_persistence_then_they_are_no_win():
    scores = score([[1, 2]], [[5, 5, 5, NAN]], [[4, 3, 9, 1]], persistence=[[7, 7, 7, 7]])
    assert scores["win_rate"] == approx(100 / 3)


def test_when_stores_differ_then_mape_has_the_papers_p90_and_variance():
    actual, forecast = [[100, 200], [100, 0]], [[110, 180], [130, 4]]
    scores = score([[1, 2], [1, 2]], actual, forecast)
    assert (scores["mape_p90"], scores["mape_variance"]) == approx((28, 100))
    errors = series_errors(np.float32(actual), np.float32(forecast))
    assert list(errors.iloc[0]) == approx([15, sqrt(250), 10])


def test_when_there_are_quantiles_then_coverage_and_pinball_are_scored():
    quantiles = {q: np.full((1, 4), 0 if q < 0.5 else 4, np.float32) for q in QUANTILES}
    scores = score([[1, 3, 1]], [[0, 4, 6, NAN]], [[2, 2, 2, 2]], quantiles)
    assert scores["coverage"]["95"] == approx(200 / 3)
    assert scores["coverage_selling"]["95"] == approx(50)
    losses = [q * 10 if q < 0.5 else (1 - q) * 4 + q * 2 for q in QUANTILES]
    assert scores["pinball"] == approx(np.mean(losses) / 3 / 2)


def test_when_the_origin_rolls_then_each_step_pools_its_windows():
    scores = score([[1, 2]], [[10, 10, 10, 10]], [[11, 15, 9, 15]], horizon=2)
    assert [(step["ntae"], step["bias"]) for step in scores["by_step"]] == [(10, 0), (50, 50)]


@settings(max_examples=25, deadline=None, derandomize=True)
@given(st.integers(0, 10**6), st.integers(30, 200))
def test_when_sales_are_random_then_the_official_score_equals_a_loop_over_groups(seed, days):
    random = np.random.default_rng(seed)
    sales = random.poisson(2, (6, days + 3)) * (np.arange(days + 3) >= random.integers(0, days - 12, (6, 1)))
    forecast, store = random.random((6, 3)), np.array(list("aabbbc"))
    expected = []
    for groups in (np.zeros(6), store, np.arange(6)):
        level = 0
        for group in set(groups):
            series = sales[groups == group].sum(0)
            scale = np.mean(np.diff(np.trim_zeros(series[:days], "f")) ** 2)
            error = np.mean((series[days:] - forecast[groups == group].sum(0)) ** 2)
            level += sqrt(error / scale) * series[days - 28 : days].sum() / sales[:, days - 28 : days].sum()
        expected.append(level)
    levels = [[], ["store"], ["item"]]
    scores = score(sales[:, :days], sales[:, days:], forecast, panel={"store": store}, levels=levels)
    assert [level["wrmsse"] for level in scores["by_level"]] == approx(expected, rel=1e-5)
