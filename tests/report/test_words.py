import numpy as np
import pytest
from outcomes import from_factors, make_outcome
from panels import column

from gnban_rdl.forecasters.protocol import Prediction
from gnban_rdl.report.trust import trust
from gnban_rdl.report.views import views_of
from gnban_rdl.report.words import sentences


def sentence(prediction, history=(50, 50), columns=()):
    return sentences(views_of(make_outcome([history], prediction, columns=columns)))[0]


@pytest.mark.parametrize(
    ("known", "factor", "ending"),
    [
        (column("price", [4, 4, 3, 3], 1), 1.18, "18% above its usual level, mostly from the lower price (3, from 4)."),
        (
            column("price", [1, 1, 1, 2], 1),
            [1, 0.5],
            "25% below its usual level, mostly from the higher price (2, from 1).",
        ),
        (column("promo", [0, 0, 0, 1], 1), [1, 5], "3.0 times its usual level, mostly from promo."),
        (column("open", [1, 1, 1, 0], 1), [1, 0], "50% below its usual level, mostly from days without open."),
        (
            column("event", [0, 0, 1, 0], 1, kind="multicategorical", labels=("none", "fair|match")),
            [1.2, 1],
            "10% above its usual level, mostly from event (fair, match).",
        ),
        (column("price", [4, 4, 4, 4], 1), 1.01, "101 over 2 days: close to its usual level."),
    ],
)
def test_a_known_column_that_moves_the_forecast_is_named_by_what_it_holds(known, factor, ending):
    assert sentence(from_factors([[50, 50]], {known.name: factor}), columns=(known,)).endswith(ending)


def test_a_part_that_pulls_the_other_way_is_not_the_cause():
    prediction = from_factors([[50]], trend=1.3, seasonal=1.25, generic=1.2, effects={"price": 0.7})
    assert sentence(prediction).endswith("above its usual level, led by the trend.")


@pytest.mark.parametrize(
    ("history", "verdict"),
    [
        ((10, 10), "20% above its rate in the last 28 days"),
        ((0, 0), "it sold nothing in the last 28 days"),
        ((np.nan, np.nan), "it has no recent sales data to compare with"),
    ],
)
def test_a_model_without_parts_is_set_against_recent_sales(history, verdict):
    assert sentence(Prediction(np.full((1, 1), 12.0)), history) == f"12 over 1 day: {verdict}."


@pytest.mark.parametrize(
    ("forecast", "tone", "words"), [(13, "good", "75% lower"), (10, "neutral", "no more"), (8, "poor", "50% higher")]
)
def test_the_verdict_sets_the_error_against_the_best_rule(forecast, tone, words):
    verdict = trust(make_outcome([[8, 10]], Prediction(np.full((1, 1), float(forecast))), actual=[[14]]))
    assert verdict["tone"] == tone
    assert words in verdict["verdict"]


def test_undefined_scores_give_no_verdict():
    verdict = trust(make_outcome([[0, 0]], Prediction(np.zeros((1, 1))), actual=[[0]]))
    assert (verdict["tone"], verdict["facts"], verdict["undefined"]) == ("neutral", [], 1)


def test_another_trained_model_is_shown_but_is_not_called_a_simple_rule():
    outcome = make_outcome([[8, 10]], Prediction(np.full((1, 1), 13.0)), actual=[[14]])
    outcome.metrics["scores"]["xgboost"] = {"wrmsse_vol": 0.0}
    verdict = trust(outcome)
    assert verdict["verdict"].endswith("best simple rule, repeating the last day.")
    assert [model["title"] for model in verdict["models"]] == ["xgboost", "model", "repeating the last day"]
