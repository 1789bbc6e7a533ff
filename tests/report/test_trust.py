import numpy as np
import pytest
from outcomes import make_outcome

from gnban_rdl.forecasters.protocol import Prediction
from gnban_rdl.report.trust import trust


def scored(forecast):
    return make_outcome([[8, 10]], Prediction(np.full((1, 1), float(forecast))), actual=[[14]])


@pytest.mark.parametrize(
    ("forecast", "tone", "words"), [(13, "good", "75% lower"), (10, "neutral", "no more"), (8, "poor", "50% higher")]
)
def test_the_verdict_sets_the_error_against_the_best_rule(forecast, tone, words):
    verdict = trust(scored(forecast))
    assert verdict["tone"] == tone
    assert words in verdict["verdict"]


def test_undefined_scores_give_no_verdict():
    verdict = trust(make_outcome([[0, 0]], Prediction(np.zeros((1, 1))), actual=[[0]]))
    assert (verdict["tone"], verdict["facts"], verdict["undefined"]) == ("neutral", [], 1)


def test_another_trained_model_is_shown_but_is_not_called_a_simple_rule():
    outcome = scored(13)
    outcome.metrics["scores"]["xgboost"] = {"wrmsse_vol": 0.0}
    verdict = trust(outcome)
    assert verdict["verdict"].endswith("best simple rule, repeating the last day.")
    assert [model["title"] for model in verdict["models"]] == ["xgboost", "model", "repeating the last day"]


def test_each_level_is_set_against_the_rule_that_is_best_there():
    outcome = scored(13)
    outcome.metrics["scores"]["mean"] = {"by_level": [{"level": "total", "ntae": 1}, {"level": "store", "ntae": 90}]}
    verdict = trust(outcome)
    assert [level["rule"] for level in verdict["levels"][:2]] == ["the recent average", "repeating the last day"]
    assert verdict["beaten"] == ["total"]


def test_the_errors_by_step_average_to_the_overall_one():
    verdict = trust(make_outcome([[8, 10]], Prediction(np.array([[11.0, 7]])), actual=[[10, 10]]))
    assert (verdict["steps"][0]["values"], verdict["overall"]) == ([10, 30], 20)
    assert [fact[:2] for fact in verdict["facts"][1:]] == [
        ("Error of one series", "20.0%"),
        ("Miss over the period", "-10.0%"),
    ]
