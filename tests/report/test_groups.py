import numpy as np
import pandas as pd
import pytest
from outcomes import make_outcome

from gnban_rdl.forecasters.protocol import Prediction
from gnban_rdl.report.gathering import views_of
from gnban_rdl.report.groups import levels_of, summed

LABELS = pd.DataFrame(
    [(f"r{store // 2}", f"s{store}", f"a{item // 3}", f"i{item}") for store in range(4) for item in range(9)],
    columns=["region", "store", "aisle", "item"],
)


def sizes(room):
    return {" ".join(sorted(level.columns)): level.count for level in levels_of(LABELS, room)}


def test_every_crossing_but_the_series_themselves_is_one_level():
    assert sizes(1000) == {
        "": 1,
        "region": 2,
        "aisle": 3,
        "region store": 4,
        "aisle region": 6,
        "aisle item": 9,
        "aisle region store": 12,
        "aisle item region": 18,
    }


def test_single_columns_come_before_crossings_where_room_is_short():
    assert set(sizes(20)) == {"", "region", "aisle", "region store", "aisle item"}


@pytest.mark.parametrize("seed", range(3))
def test_a_groups_sums_are_those_of_its_series(seed):
    rng = np.random.default_rng(seed)
    forecast, group = rng.random((30, 4)), rng.permutation(np.arange(30) % 4 - 1)
    actual = np.where(rng.random((30, 4)) < 0.3, np.nan, rng.random((30, 4)))
    outcome = make_outcome(rng.random((30, 9)), Prediction(forecast), actual)
    groups = summed(views_of(outcome), [group], outcome)
    for name, values in {"forecast": forecast, "actual": actual, "compared": forecast + 0 * actual}.items():
        expected = pd.DataFrame(values).groupby(group).sum(min_count=1).drop(-1)
        np.testing.assert_allclose(groups.arrays[name], expected, 1e-5)
