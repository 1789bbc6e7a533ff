import tracemalloc
from dataclasses import replace

import numpy as np
import pytest
from laws import bells, drawn, paths_of
from scipy import stats

from gnban_rdl.forecasters.distribution import LEVELS, Distribution
from gnban_rdl.planning.periods import single_steps
from gnban_rdl.planning.sums import sum_quantiles

STORES = {"store": list("aabb")}
SHARED = {(): (0, 0, 0.2), ("store",): (0.3, 0, 0)}


def test_when_series_move_together_then_each_keeps_its_own_distribution_in_whole_units():
    sparse = np.maximum(np.array(LEVELS) - 0.8, 0) * 10
    knots = np.float32([[sparse] * 3, [20 * np.array(LEVELS) ** 2] * 3, [np.array(LEVELS)] * 3, [0 * sparse] * 3])
    distribution = Distribution(knots, np.array([True, True, False, True]))
    values = drawn(paths_of(distribution, SHARED, (0.5, 0.3), count=40_000, **STORES))
    assert values.mean(2) == pytest.approx(distribution.mean(), rel=0.03)
    assert [(row == row.round()).all() for row in values] == [True, True, False, True]
    for level, quantile in distribution.quantiles([0.25, 0.5, 0.95]).items():
        assert ((values <= quantile[..., None]).mean(2) > level - 0.01).all()
        assert ((values < quantile[..., None]).mean(2) < level + 0.01).all()


def test_when_shocks_are_shared_then_the_correlations_are_their_shares():
    values = drawn(paths_of(bells(4, 8), SHARED, (0.4, 0.2), count=60_000, **STORES))
    values = stats.norm.ppf(stats.rankdata(values, axis=2) / 60_001)

    def correlation(one, other):
        return pytest.approx(np.corrcoef(values[one], values[other])[0, 1], abs=0.025)

    assert correlation((0, 0), (2, 0)) == 0.2  # other store, same day
    assert correlation((0, 0), (2, 1)) == 0
    assert correlation((0, 0), (1, 0)) == 0.5  # same store
    assert correlation((0, 0), (1, 5)) == 0.3
    assert correlation((0, 0), (0, 7)) == 0.4 + 0.2 / np.e  # the same series a week later


def test_when_the_seed_is_the_same_then_a_series_has_the_same_paths_in_any_company_and_order():
    paths = paths_of(bells(4, 5), SHARED, count=50, **STORES)
    whole, chosen = drawn(paths), np.array([3, 1])
    part = replace(paths, history=paths.history.select(chosen), distribution=paths.distribution.select(chosen))
    assert np.array_equal(drawn(part), whole[chosen])
    assert np.array_equal(list(paths.draw(chosen)), whole[chosen])
    assert not np.array_equal(drawn(replace(paths, seed=2)), whole)


def test_when_paths_are_summed_then_the_quantiles_are_those_of_the_summed_samples():
    paths = paths_of(bells(4, 6, whole=True), SHARED, (0.3, 0.1), count=1000, **STORES)
    groupings, periods = [np.array([0, 0, 1, 1]), np.array([0, -1, 0, 0])], [slice(0, 1), slice(1, 6)]
    values = drawn(paths)
    for groups, found in zip(groupings, sum_quantiles(paths, groupings, periods, [0.025, 0.95]), strict=True):
        sums = [[values[groups == group, period].sum((0, 1)) for period in periods] for group in range(len(found))]
        expected = np.quantile(sums, [0.025, 0.95], axis=-1, method="inverted_cdf")
        assert np.array_equal(found, np.moveaxis(expected, 0, -1))


@pytest.mark.parametrize(("lasting", "deviation"), [(0, 10 * 7**0.5), (0.5, 10 * (7 + 42 * 0.5) ** 0.5)])
def test_when_a_week_is_summed_then_its_spread_follows_from_the_dependence(lasting, deviation):
    paths = paths_of(bells(1, 7), serial=(lasting, 0), count=20_000)
    [found] = sum_quantiles(paths, [np.zeros(1, int)], [slice(0, 7)], [0.95])
    assert found.item() - 700 == pytest.approx(1.645 * deviation, rel=0.06)


def test_when_a_sum_is_one_cell_then_it_has_the_forecasts_own_quantile():
    paths = paths_of(bells(2, 3), count=10)
    [found] = sum_quantiles(paths, [np.array([1, 0])], single_steps(3), [0.975])
    assert found == pytest.approx(np.full((2, 3, 1), 119.6), abs=0.05)


def test_when_groups_are_many_then_their_paths_are_not_all_held():
    series = 4000
    paths = paths_of(bells(series, 2), count=1000)
    tracemalloc.start()
    sum_quantiles(paths, [np.arange(series) % (series // 2)], [slice(0, 2)], [0.5])
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < series // 2 * 2 * 1000 * 4 / 3
