import numpy as np
import pytest
from outcomes import make_outcome

from gnban_rdl.forecasters.protocol import Prediction
from gnban_rdl.report.comparison import best_and_worst, network, series_mape
from gnban_rdl.report.gathering import views_of


def test_mape_is_given_for_the_model_and_each_baseline():
    mape = series_mape(make_outcome([[5], [30]], Prediction(np.array([[11.0], [15]])), actual=[[10], [20]]))
    assert {name: list(values) for name, values in mape.items()} == {"model": [10, 25], "naive": [50, 50]}


def test_intermittent_sales_get_no_mape():
    assert series_mape(make_outcome([[1], [1]], Prediction(np.ones((2, 1))), actual=[[0], [2]])) == {}


def test_an_undefined_mape_is_neither_best_nor_worst():
    best, worst = best_and_worst(np.array([3, np.nan, 1, 9, 5]))
    assert (list(best), list(worst)) == ([2, 0], [3, 4])


def links_of(adjacency):
    return network(adjacency, views_of(make_outcome(np.ones((6, 1)), Prediction(np.ones((6, 1))))))


def test_clear_links_are_named_and_the_most_read_series_is_the_most_central():
    adjacency = np.full((6, 6), 1 / 6)
    adjacency[2], adjacency[4] = [0.1, 0.1, 0.1, 0.5, 0.1, 0.1], np.eye(6)[4] * 0.4 + 0.1
    adjacency[5] = [0.12, 0.12, 0.12, 0.4, 0.12, 0.12]
    found = links_of(adjacency)
    assert found["links"] == [["A · i1", "B · i1", pytest.approx(3)], ["B · i2", "B · i1", pytest.approx(2.4)]]
    assert found["centrality"][0] == ["B · i1", pytest.approx(1.5)]


def test_nearly_even_weights_are_no_links():
    assert links_of(np.random.default_rng(0).dirichlet(np.full(6, 500), 6))["links"] == []
