"""Small inputs for the tests of scoring, output and the verbs."""

import numpy as np
import pandas as pd

from gnban_rdl.data.panel import Panel
from gnban_rdl.data.spec import table_spec
from gnban_rdl.data.step import Step

NAN = float("nan")
QUICK = {"steps": 12, "batch_size": 32}


def panel_of(target, step="day", columns=(), **static):
    """Series item 0, 1, ... from Monday 2024-01-01."""
    target = np.array(target, np.float32)
    keys = pd.DataFrame({"item": [str(row) for row in range(len(target))]})
    dates = Step(step).calendar(pd.Timestamp("2024-01-01"), target.shape[1])
    return Panel(keys, keys.assign(**static), Step(step), dates, target, columns)


def history_of(target, horizon, **more):
    panel = panel_of(target, **more)
    return panel.history(panel.origin, horizon)


def spec_of(horizon, **options):
    return table_spec(None, "item", "date", "units", horizon, **options)


def sales(days=70, future=7, stores=("a", "b"), items=("007", "7", "x"), seed=0):
    """One table, with `future` days of prices and events after the last sale."""
    random = np.random.default_rng(seed)
    dates = pd.date_range("2024-01-01", periods=days + future)
    table = pd.MultiIndex.from_product([stores, items, dates], names=["store", "item", "date"]).to_frame(index=False)
    table["family"] = np.where(table["item"] == "x", "tools", "food")
    table["price"] = random.choice([2.0, 2.5], len(table))
    table["event"] = np.where(table["date"].dt.day % 10 == 0, "fair", "none")
    table["visitors"] = random.poisson(50, len(table))
    table["units"] = random.poisson(20 / table["price"] + table["date"].dt.day_of_week).astype(float)
    table.loc[table["date"] >= dates[0] + pd.Timedelta(days=days), ["units", "visitors"]] = NAN
    return table


def sales_spec(source=None, **options):
    return table_spec(source, ["store", "item"], "date", "units", 7, ["price", "event"], **options)


def contents(folder):
    """Every visible file's bytes."""
    files = {path.relative_to(folder).as_posix(): path for path in folder.rglob("*") if path.is_file()}
    return {name: path.read_bytes() for name, path in files.items() if not name.startswith(".gnban")}
