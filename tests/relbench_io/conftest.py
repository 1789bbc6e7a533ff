import numpy as np
import pandas as pd
import pytest

from gnban_rdl.data.panel import Column, Panel
from gnban_rdl.data.spec import table_spec
from gnban_rdl.data.step import Step


@pytest.fixture
def spec():
    return table_spec(None, "item", "day", "units", horizon=3)


@pytest.fixture
def panel():
    """35 days from Monday 1 January, so validation starts after the 29th and the test after 1 February.

    Sales fall by 1 a day, so that sorting would reverse a target. Item c starts on day 10, and d after the origin.
    """
    target = np.float32([[100], [200], [300], [400]]) - np.arange(35, dtype=np.float32)
    target[2, :10] = target[3, :33] = target[1, 33] = np.nan
    keys = pd.DataFrame({"item": list("abcd")})
    day = np.arange(42)
    each, store, shared = np.arange(4), np.array([0, 0, 1, 1]), np.zeros(4, int)
    events = np.where(day == 33, 0, np.where(day == 5, 1, np.nan))[None].astype(np.float32)
    return Panel(
        keys=keys,
        static=keys.assign(store=["x", "x", "y", "y"], date=[1.0, 2.0, 3.0, 4.0]),
        step=Step.DAY,
        dates=pd.date_range("2024-01-01", periods=42, unit="us"),
        target=target,
        columns=(
            Column("price", "numerical", True, np.arange(24, dtype=np.float32).reshape(4, 6), each, day // 7),
            Column("../Foot fall", "numerical", False, np.arange(12, dtype=np.float32).reshape(2, 6), store, day // 7),
            Column("event", "multicategorical", True, events, shared, day, labels=("fair|match", "fair")),
        ),
    )
