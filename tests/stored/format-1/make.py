"""How the models beside this file were made. Run it with commit c918ca1, never with later code.

They are trained on enough simulated series for every layer to count, and forecast a few of them.
"""

from pathlib import Path

import numpy as np
import pandas as pd

import gnban_rdl
from gnban_rdl.data.spec import table_spec

HERE = Path(__file__).parent
SMALL = {"width": 16, "node_width": 8, "batch_size": 64, "precision": "float32"}
DEFAULT = SMALL | {"steps": 150, "step_width": 8, "learning_rate": 0.02}
PAPER = SMALL | {"epochs": 1, "neighbours": 40, "learning_rate": 0.01}
SHAPES = {"day": ("D", 480, 30, 10), "week": ("W-MON", 120, 40, 4), "month": ("MS", 48, 60, 3)}
MODELS = {
    "day": [("default", "gnban"), ("default", "base-graph"), ("paper", "gnban"), ("paper", "base-graph")],
    "week": [("default", "gnban-3q"), ("paper", "gnban-3q")],
    "month": [("default", "gnban")],
}


def simulated(frequency, steps, stores, horizon):
    rng = np.random.default_rng(0)
    dates = pd.date_range(end="2024-04-01", periods=steps + horizon, freq=frequency)  # Easter is in the horizon
    table = pd.MultiIndex.from_product([range(stores), range(36), range(len(dates))], names=["s", "i", "t"])
    s, i, t = (table.get_level_values(name).to_numpy() for name in "sit")
    price = rng.choice([2.0, 2.5, 3.0], (stores, 36, len(dates)))[s, i, t // 5]
    event = np.array(["none", "fair", "match", "fair|match"])[rng.choice(4, len(dates), p=[0.7, 0.1, 0.1, 0.1])][t]
    trading = rng.random((stores, len(dates)))[s, t] > 0.1
    drift = np.exp(rng.normal(0, 0.08, (stores, 36, len(dates))).cumsum(2) / 2)[s, i, t]
    wave = 1 + 0.4 * np.sin(dates.day_of_week.to_numpy()[t] + dates.month.to_numpy()[t] + i % 3)
    mean = (1 + i % 7) * (1 + s % 3) * drift * wave * (2.5 / price) ** (1 + i % 3) * (1 + 0.5 * (event != "none"))
    past = t < steps
    return pd.DataFrame(
        {
            "store": np.char.add("s", s.astype(str)),
            "item": np.char.add("i", i.astype(str)),
            "date": dates[t],
            "department": np.array(["food", "home", "toys"])[i % 3],
            "area": 50.5 + 10 * s,
            "price": price,
            "event": event,
            "trading": trading.astype(int),
            "visitors": np.where(past, rng.poisson(9, (stores, len(dates)))[s, t], np.nan),
            "units": np.where(past, rng.poisson(mean * trading), np.nan),
        }
    )[(i != 3) | (t > steps - 12)]


for step, (frequency, steps, stores, horizon) in SHAPES.items():
    table = simulated(frequency, steps, stores, horizon)
    few = table[table["store"].isin(["s0", "s1"]) & table["item"].isin(["i0", "i1", "i3"])]
    few = few.replace({"item": {"i1": "unseen"}})
    (HERE / step).mkdir(exist_ok=True)
    few.to_parquet(HERE / step / "sales.parquet", index=False, compression="zstd")
    kinds = {"static": ["department", "area"], "multicategorical": ["event"], "step": step}
    spec = table_spec(None, ["store", "item"], "date", "units", horizon, ["price", "event", "trading"], **kinds)
    for recipe, model in MODELS[step]:
        paper = recipe == "paper"
        data = table[table["store"].isin(["s0", "s1", "s2"])] if paper else table
        fitted = gnban_rdl.fit(spec, data, model=model, recipe=recipe, settings=PAPER if paper else DEFAULT)
        folder = HERE / step / f"{recipe}-{model}"
        fitted.write(folder)
        forecast = gnban_rdl.predict(folder, few, quantiles=[0.9]).drop(columns="actual", errors="ignore")
        forecast.to_csv(folder / "expected.csv", index=False, float_format="%.6g")
