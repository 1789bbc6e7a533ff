import numpy as np
import pytest
from outcomes import make_outcome

from gnban_rdl.forecasters.protocol import Prediction
from gnban_rdl.report.comparison import best_and_worst, network, series_mape
from gnban_rdl.report.views import views_of


def test_mape_is_given_for_the_model_and_each_baseline():
    mape = series_mape(make_outcome([[5], [30]], Prediction(np.array([[11.0], [15]])), actual=[[10], [20]]))
    assert {name: list(values) for name, values in mape.items()} == {"model": [10, 25], "naive": [50, 50]}


def test_intermittent_sales_get_no_mape():
    assert series_mape(make_outcome([[1], [1]], Prediction(np.ones((2, 1))), actual=[[0], [2]])) == {}


def test_an_undefined_mape_is_neither_best_nor_worst():
    best, worst = best_and_worst(np.array([3, np.nan, 1, 9, 5]))
    assert (list(best), list(worst)) == ([2, 0], [3, 4])


def test_linked_series_are_drawn_together_and_the_most_read_is_the_most_central():
    adjacency = np.tile(np.eye(2), (3, 3)) / 3  # store A's series read each other, and so do store B's
    adjacency[1::2] = [0, 0.1, 0, 0.8, 0, 0.1]
    drawn = network(adjacency, views_of(make_outcome(np.ones((6, 1)), Prediction(np.ones((6, 1))))))
    assert "".join(name[0] for name in drawn["names"]) in ("AAABBB", "BBBAAA")
    assert drawn["centrality"][0] == ("B · i1", pytest.approx(0.4))
