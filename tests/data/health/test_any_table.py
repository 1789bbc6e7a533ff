import numpy as np
import pytest

from gnban_rdl.data.profile import check_profile, profile
from gnban_rdl.errors import GnbanError

from .shops import shop


@pytest.mark.filterwarnings("error::RuntimeWarning")
@pytest.mark.parametrize("seed", range(25))
def test_a_table_broken_at_random_gives_a_history_or_one_line(read, seed):
    rng = np.random.default_rng(seed)

    def one_of(*choices):
        return choices[rng.integers(len(choices))]

    freq = one_of("D", "D", "h", "W-FRI", "MS", "28D")
    rows = shop(one_of(2, 15, 90), items=one_of(1, 7), mean=one_of(0.2, 1, 30), freq=freq, seed=seed)
    rows = rows.assign(price=rng.choice([1, 2, np.nan], len(rows)), open=rng.random(len(rows)) < one_of(0.8, 1))
    rows = rows[rows["units"] >= one_of(0, 1)]
    rows = rows[(rows["store"] == "South") | (rows["date"] <= rows["date"].quantile(one_of(0.5, 0.97, 1)))]
    rows = rows.iloc[[*range(len(rows)), *range(int(len(rows) * one_of(0, 0, 0.1, 1)))]]
    try:
        panel = read(
            rows, known=["price", "open"], step="hour" if freq == "h" else None, missing=one_of("zero", "unknown")
        )
    except GnbanError as error:
        assert "\n" not in str(error)
        return
    history = panel.history(panel.dates[rng.integers(panel.observed)], 5)
    assert not (history.target < 0).any()
    assert history.closed is None or history.closed.shape == (len(panel), history.observed + 5)
    assert check_profile(profile(history), history) == ()
