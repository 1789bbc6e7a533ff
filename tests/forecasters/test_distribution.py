import numpy as np
import pytest
from scipy import stats

from gnban_rdl.forecasters.distribution import LEVELS, Distribution
from gnban_rdl.forecasters.protocol import QUANTILES


def uniform(low, high, whole):
    return Distribution(np.float32([[low + (high - low) * np.array(LEVELS)]]), np.array([whole]))


def test_when_sales_are_not_whole_then_the_quantiles_lie_between_the_knots():
    distribution = uniform(2, 12, whole=False)
    assert distribution.mean().item() == pytest.approx(7)
    assert distribution.quantile(0.33).item() == pytest.approx(5.3)


@pytest.mark.parametrize(("level", "units"), [(0.1, 0), (0.25, 0), (0.26, 1), (0.75, 1), (0.76, 2), (0.999, 2)])
def test_when_sales_are_whole_then_the_quantiles_are_those_of_the_rounded_draws(level, units):
    # Draws from 0 to 2 are rounded to 0, 1 and 2 with the chances 1/4, 1/2 and 1/4.
    assert uniform(0, 2, whole=True).quantile(level).item() == units


def test_when_the_forecast_is_certain_then_so_are_its_quantiles():
    for units in (0, 3, 2_000_000):
        assert {q.item() for q in uniform(units, units, whole=True).quantiles(QUANTILES).values()} == {units}


def test_when_knots_are_random_then_each_quantile_is_the_least_amount_that_is_enough():
    random = np.random.default_rng(0)
    rises = random.exponential(1, (40, 1, len(LEVELS))) * (random.random((40, 1, len(LEVELS))) < 0.6)
    knots = np.float32(rises.cumsum(-1) * np.geomspace(0.02, 300, 40)[:, None, None])
    quantiles = Distribution(knots, np.ones(40, bool)).quantiles(QUANTILES)
    for series, row in enumerate(knots[:, 0]):
        draws = np.interp((np.arange(20_000) + 0.5) / 20_000, LEVELS, row)
        for level, values in quantiles.items():
            enough, one_less = (1 - np.clip(draws - units, 0, 1).mean() for units in values[series] - [0, 1])
            assert one_less - 1e-4 < level <= enough + 1e-4


def test_when_a_model_has_only_quantiles_then_the_distribution_keeps_them_and_its_mean():
    law, mean = stats.norm(100, 10), np.float32([[100, 0]])
    quantiles = {level: np.float32([[law.ppf(level), 0]]) for level in QUANTILES}
    distribution = Distribution.through(quantiles, mean, np.array([False]))
    assert distribution.mean() == pytest.approx(mean)
    assert distribution.quantile(0.95)[0] == pytest.approx([law.ppf(0.95), 0], abs=0.3)
