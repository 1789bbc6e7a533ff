import json

import numpy as np
import pandas as pd
import pytest

from gnban_rdl.data.profile import check_profile, profile
from gnban_rdl.errors import GnbanError

DATES = pd.date_range("2024-01-01", periods=500)
ROWS = pd.concat(
    pd.DataFrame({"item": item, "date": DATES, "units": np.random.default_rng(item).poisson(mean, 500), "price": price})
    for item, mean, price in [(1, 2, 0.99), (2, 20, 4.5), (3, 900, 120)]
)


@pytest.fixture
def checked(load):
    """Fit on 100 days of ROWS, and check `days` days of `rows`, with a plan for a week."""

    def history(rows, days):
        panel = load(rows.assign(units=rows["units"].where(rows["date"] < DATES[days])), known="price")
        return panel.history(panel.origin, 7)

    stored = json.loads(json.dumps(profile(history(ROWS, 100)), allow_nan=False))
    return lambda rows, days, **more: [found.kind for found in check_profile(stored, history(rows, days), **more)]


def scaled(column, factor, since):
    return ROWS.assign(**{column: ROWS[column] * np.where(ROWS["date"] >= DATES[since], factor, 1)})


@pytest.mark.parametrize(
    "rows",
    [
        ROWS,
        ROWS[ROWS["item"] == 3],
        ROWS.assign(item=ROWS["item"] + 9),
        scaled("units", 4, 100),
        scaled("price", 0.5, 105),
    ],
)
def test_more_days_other_series_a_peak_and_a_sale_pass(checked, rows):
    assert checked(rows, 100) == checked(rows, 105) == []


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        (scaled("price", 100, 0), "price are about 100 times"),
        (scaled("price", 100, 105), "price are about 100 times"),
        (scaled("units", 2, 0), "sales are about 2 times"),
        (scaled("units", 0.001, 100), r"sales are about 1/\d+ of"),
        (scaled("price", 100, 0).astype({"item": str}), "price are about 100 times"),
    ],
)
def test_other_units_stop_the_forecast_unless_allowed(checked, rows, message):
    with pytest.raises(GnbanError, match=message):
        checked(rows, 105)
    assert checked(rows, 105, allow=True) == ["changed_units"]


def test_data_older_than_the_model_stops_and_a_model_much_older_than_the_data_is_reported(checked):
    with pytest.raises(GnbanError, match="ends on 2024-04-08, but the model was fitted on data up to 2024-04-09"):
        checked(ROWS, 99)
    assert checked(ROWS, 490) == ["old_model"]
