"""A seeded retailer whose demand is a product of known factors: for demos, tests and checking explanations."""

from dataclasses import dataclass
from functools import cached_property, reduce
from pathlib import Path

import numpy as np
import pandas as pd
import yaml

from gnban_rdl.data.load import load_panel
from gnban_rdl.data.panel import Panel
from gnban_rdl.data.spec import MAX_HORIZON, TaskSpec
from gnban_rdl.data.step import Step
from gnban_rdl.errors import GnbanError
from gnban_rdl.runtime.atomic import replacing
from gnban_rdl.simulator.patterns import Patterns

FIRST_DAY = pd.Timestamp("2023-01-02")  # a Monday, so that price weeks are calendar weeks
MAX_ROWS = 100_000_000
DEPARTMENTS = {"bakery": "food", "drinks": "food", "cleaning": "home", "garden": "home"}
REGIONS = ("north", "south")
CROSS_ELASTICITY = 0.4  # to the mean log price of the department's other items in the store
# name: month, day, log of the usual effect
EVENTS = {
    "Winter sale": (1, 20, 0.3),
    "Spring fair": (4, 12, 0.4),
    "Midsummer": (6, 21, -0.4),
    "Harvest day": (9, 28, 0.3),
    "Gift day": (12, 20, 0.6),
    "Quiet day": (12, 26, -0.7),
}
TASK = """\
name: simulated
description: A simulated retailer's daily unit sales
id: [store, item]
time: date
target: units
horizon: {horizon}

tables:
  sales: sales.csv
  items: items.csv
  stores: stores.csv
  prices: {{file: prices.csv, time: week, step: week}}
  promotions: {{file: promotions.csv, step: day, sparse: true}}
  calendar: {{file: calendar.csv, step: day, sparse: true}}

step: day
known: [price, promotion, event]
out_of_stock: out_of_stock
price: price
levels: [[], [region], [store], [category], [department], [store, department], [item], [store, item]]
"""


@dataclass(frozen=True)
class Retailer:
    spec: TaskSpec
    tables: dict[str, pd.DataFrame]
    keys: pd.DataFrame  # [series]
    dates: pd.DatetimeIndex  # the days with sales, and one horizon more
    factors: dict[str, np.ndarray]  # each broadcasts to [series, dates]

    @cached_property
    def truth(self) -> pd.DataFrame:
        """A row per series and day: each factor, and their product `mean`, which is demand had there been stock."""
        everywhere = np.ones((len(self.keys), len(self.dates)), bool)
        mean = reduce(np.multiply, self.factors.values())
        return _rows(self.keys, self.dates, everywhere, **self.factors, mean=mean)

    def panel(self) -> Panel:
        return load_panel(self.spec, frames=self.tables)


def simulate(
    out: str | Path | None = None, seed: int = 0, stores: int = 5, items: int = 40, days: int = 728, horizon: int = 28
) -> Retailer:
    """Simulate the daily sales of every item in every store.

    Args:
        out: A folder for the tables, as CSV files beside their task.yaml. By default nothing is written.
        seed: The same seed gives the same retailer.
        stores: How many stores.
        items: How many items.
        days: How many days of sales.
        horizon: The days after those for which prices, promotions and events are known.

    Example:
        >>> shop = gnban.simulate(stores=2, items=4, days=200)
        >>> gnban.run(shop.spec, shop.tables).scores
    """
    if seed < 0 or min(stores, items, days, horizon) < 1 or days > 36_500 or horizon > days:
        raise GnbanError("Simulate at least 1 store and 1 item, from one horizon to 36,500 days, with a seed from 0.")
    if horizon > MAX_HORIZON:
        raise GnbanError(f"The longest horizon is {MAX_HORIZON} days.")
    if stores * items * days > MAX_ROWS:
        raise GnbanError(f"stores x items x days is {stores * items * days:,}; the simulator's limit is {MAX_ROWS:,}.")
    task = TASK.format(horizon=horizon)
    spec = TaskSpec(**yaml.safe_load(task), folder=Path(out).resolve() if out else None)
    retailer = _retailer(spec, np.random.default_rng(seed), stores, items, days)
    if out:
        _write(Path(out), task, retailer.tables)
    return retailer


def _retailer(spec: TaskSpec, rng: np.random.Generator, stores: int, items: int, days: int) -> Retailer:
    def normal(mean: float, spread: float, *shape: int) -> np.ndarray:
        return mean + spread * draw.normal(*shape)

    series, kinds = stores * items, len(DEPARTMENTS)
    store, item = np.divmod(np.arange(series), items)
    department = item % kinds
    store_table = pd.DataFrame({"store": _names("S", stores), "region": np.resize(REGIONS, stores)})
    item_table = pd.DataFrame({"item": _names("I", items), "department": np.resize(list(DEPARTMENTS), items)})
    item_table["category"] = item_table["department"].map(DEPARTMENTS)
    keys = pd.merge(store_table[["store"]], item_table[["item"]], how="cross")

    dates = pd.date_range(FIRST_DAY, periods=days + spec.horizon)
    day = np.arange(len(dates))
    week, draw = day // 7, Patterns(rng, Step.DAY, dates)

    # Prices and promotions are drawn apart, so that their effects can be told apart.
    weeks = week[-1] + 1
    usual_price = np.exp(normal(1.2, 0.5, items, 1))[item]  # [series, 1]
    change = rng.choice([1.0, 0.7, 0.8, 0.9, 1.15], (series, weeks), p=[0.6, 0.1, 0.1, 0.1, 0.1])
    price = np.maximum((usual_price * change).round(2), 0.01)  # [series, weeks]
    promoted = draw.spells(np.full((series, 1), 7.0), np.array(4.0)) > 0  # [series, dates]
    event = np.full(len(dates), -1)  # [dates] a position in EVENTS; -1 is an ordinary day
    for position, (month, day_of_month, _) in enumerate(EVENTS.values()):
        event[(dates.month == month) & (dates.day == day_of_month)] = position

    moves = np.log(price / usual_price, dtype=np.float32)  # [series, weeks]
    aisle = pd.DataFrame(moves).groupby(store * kinds + department)
    others = (aisle.transform("sum") - moves) / (aisle.transform("count") - 1).clip(lower=1)
    lift = np.array([*(effect for *_, effect in EVENTS.values()), 0], np.float32)
    elasticity = normal(-1.6, 0.2, kinds, 1)[department] + normal(0, 0.1, items, 1)[item]  # [series, 1]
    logs = {
        "level": normal(1.5, 0.9, items, 1)[item] + normal(0, 0.3, stores, 1)[store] + normal(0, 0.2, series, 1),
        "trend": _sized(draw.growth(items), 0.1)[item],
        "weekly": _sized(draw.week(kinds), 0.22)[department],
        "yearly": _sized(draw.year(kinds), 0.18)[department],
        "price": (elasticity * moves)[:, week],
        "neighbours": CROSS_ELASTICITY * others.to_numpy(np.float32)[:, week],
        "promotion": normal(0.5, 0.08, kinds, 1)[department] * promoted,
        "event": (normal(1, 0.2, kinds, 1) * lift[event])[department],
    }
    factors = {name: np.exp(log, out=log) for name, log in logs.items()}

    # Every tenth item is launched late, in all stores at once.
    launch = np.where(np.arange(items) % 10 == 9, rng.integers(0, max(1, int(0.8 * days)), items), 0)[item, None]
    out_of_stock = draw.spells(np.full((series, 1), 1.2), np.array(3.0))[:, :days] > 0  # [series, days]
    mean = reduce(np.multiply, factors.values())[:, :days]
    units = rng.poisson(mean * rng.gamma(25, 1 / 25, mean.shape)) * ~out_of_stock
    tables = {
        "sales": _rows(keys, dates[:days], day[:days] >= launch, units=units, out_of_stock=out_of_stock),
        "items": item_table,
        "stores": store_table,
        "prices": _rows(keys, dates[::7], np.arange(weeks) >= launch // 7, price=price).rename(
            columns={"date": "week"}
        ),
        "promotions": _rows(keys, dates, promoted & (day >= launch), promotion=np.array(1)),
        "calendar": pd.DataFrame({"date": dates[event >= 0], "event": np.array(list(EVENTS))[event[event >= 0]]}),
    }
    return Retailer(spec, tables, keys, dates, factors)


def _names(prefix: str, count: int) -> list[str]:
    return [f"{prefix}{number:0{len(str(count))}}" for number in range(1, count + 1)]


def _sized(logs: np.ndarray, size: float) -> np.ndarray:
    """A pattern around zero with a set standard deviation, so that every seed's demo shows it."""
    logs = logs - logs.mean(1, keepdims=True)
    return (logs * size / max(logs.std(), 1e-6)).astype(np.float32)


def _rows(keys: pd.DataFrame, dates: pd.DatetimeIndex, present: np.ndarray, **columns: np.ndarray) -> pd.DataFrame:
    """A row for each true cell of `present` [series, dates]."""
    series, step = np.nonzero(present)
    values = {name: np.broadcast_to(column, present.shape)[present] for name, column in columns.items()}
    return keys.iloc[series].reset_index(drop=True).assign(date=dates[step], **values)


def _write(out: Path, task: str, tables: dict[str, pd.DataFrame]) -> None:
    files = [out / f"{name}.csv" for name in tables]
    task_file = out / "task.yaml"
    simulated = task_file.exists() and task_file.read_bytes().splitlines()[:2] == TASK.encode().splitlines()[:2]
    if not simulated and (taken := [file for file in (task_file, *files) if file.exists()]):
        raise GnbanError(f"{taken[0]} exists and was not simulated: choose another folder.")
    with replacing(task_file) as draft:
        draft.write_text(task)
    for file, table in zip(files, tables.values(), strict=True):
        with replacing(file) as draft:
            table.to_csv(draft, index=False)
