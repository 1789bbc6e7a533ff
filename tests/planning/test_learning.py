from dataclasses import replace

import numpy as np
import pytest
from laws import bells
from small import history_of

from gnban_rdl.planning import learning
from gnban_rdl.planning.learning import learn_dependence

HORIZON = 14


def forecast(history):
    return bells(len(history), history.horizon)


def shops(lasting=0.0, store=0.0, stores=30, items=10, windows=18):
    """Errors of variance 100, with one shock for each series and window and one for each store and day."""
    random, series, steps = np.random.default_rng(0), stores * items, windows * HORIZON
    score = (
        lasting**0.5 * random.normal(size=(series, windows)).repeat(HORIZON, 1)
        + store**0.5 * random.normal(size=(stores, steps)).repeat(items, 0)
        + (1 - lasting - store) ** 0.5 * random.normal(size=(series, steps))
    )
    labels = {"store": np.arange(series) // items, "product": np.arange(series) % items}
    return history_of(100 + 10 * score, HORIZON, **{name: codes.astype(str) for name, codes in labels.items()})


def test_when_errors_last_and_are_shared_within_stores_then_those_shares_are_found():
    found = learn_dependence(shops(lasting=0.4, store=0.25), forecast)
    assert found.shared["store",] == pytest.approx([0, 0, 0.25], abs=0.03)
    assert found.shared["product",].sum() < 0.02
    assert found.shared[()].sum() < 0.03
    assert found.serial[-1] == pytest.approx([0.4, 0], abs=0.04)


def test_when_errors_are_independent_then_little_dependence_is_found():
    found = learn_dependence(shops(), forecast)
    assert sum(shares.sum() for shares in found.shared.values()) < 0.03
    assert found.serial.max() < 0.02


@pytest.mark.parametrize("target", [[[3, 4], [1, 2]], np.zeros((2, 40)), np.full((2, 40), np.nan)])
def test_when_the_history_shows_no_errors_then_the_prior_stands(target):
    found = learn_dependence(history_of(target, HORIZON), forecast)
    assert found.shared[()] == pytest.approx(learning.PRIOR_TOTAL)
    assert found.serial[0] == pytest.approx(learning.PRIOR_SERIAL)


def test_when_one_value_is_a_typo_then_the_dependence_hardly_moves():
    history = shops(lasting=0.2)
    typed = history.target.copy()
    typed[0, -3] = 99_999
    clean, found = (learn_dependence(each, forecast) for each in (history, replace(history, target=typed)))
    assert found.serial == pytest.approx(clean.serial, abs=0.005)


def test_when_the_table_is_large_then_a_bounded_sample_is_forecast_from_earlier_origins():
    history, asked = shops(stores=400, items=5), []
    learn_dependence(history, lambda earlier: asked.append(earlier) or forecast(earlier))
    assert [history.observed - earlier.observed for earlier in asked] == [84, 70, 56, 42, 28, 14]
    assert {len(earlier) for earlier in asked} == {learning.MOST_SERIES}
    assert set(asked[0].static["store"].value_counts()) == {5}
