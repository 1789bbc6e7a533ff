import numpy as np

from gnban_rdl.forecasters.distribution import LEVELS, Distribution
from gnban_rdl.forecasters.predictions import end_to_end, zero_where
from gnban_rdl.forecasters.protocol import Prediction


def two_steps(level):
    ones = np.ones((1, 2), np.float32)
    knots = np.full((1, 2, len(LEVELS)), 2 * level, np.float32)
    parts = {"level": level * ones, "drivers": 2 * ones}
    distribution, holidays = Distribution(knots, np.array([False])), np.array([["", f"feast {level}"]])
    mean = 2 * level * ones
    return Prediction(mean, {0.9: mean + 1}, parts, {"price": 2 * ones}, distribution=distribution, holidays=holidays)


def test_when_one_window_has_a_closed_step_then_all_of_the_joined_prediction_is_zero_there():
    closed = np.array([[True, False, False, True, False]])  # three observed steps, and the horizon
    joined = end_to_end([zero_where(None, two_steps(3)), zero_where(closed, two_steps(5))])
    assert joined.mean.tolist() == (joined.parts["level"] * joined.parts["drivers"]).tolist() == [[6, 6, 0, 10]]
    assert joined.quantiles[0.9].tolist() == [[7, 7, 0, 11]]
    assert joined.distribution.knots[..., -1].tolist() == [[6, 6, 0, 10]]
    assert np.prod(list(joined.effects.values()), axis=0).tolist() == joined.parts["drivers"].tolist()
    assert joined.holidays.tolist() == [["", "feast 3", "", "feast 5"]]
