"""Retailers of every kind, for pretraining: from steady turnover to lumpy spare parts, with real data's accidents."""

import math
from typing import NamedTuple

import numpy as np
import pandas as pd

from gnban_rdl.data.step import Step
from gnban_rdl.simulator.patterns import Patterns

# step: its share of the retailers, the fewest and the most steps of history, and the most series
KINDS = {
    Step.HOUR: (0.04, 400, 11_000, 6),
    Step.DAY: (0.51, 60, 1_700, 36),
    Step.WEEK: (0.21, 20, 280, 96),
    Step.TWO_WEEKS: (0.01, 15, 130, 96),
    Step.FOUR_WEEKS: (0.025, 12, 90, 96),
    Step.MONTH: (0.17, 12, 200, 96),
    Step.QUARTER: (0.035, 8, 70, 96),
}
# pattern: the share of the retailers that have it in their total, and in their parts
PATTERNS = {
    "drift": (0.95, 0.9),
    "growth": (0.7, 0.65),
    "ramp": (0.06, 0.06),
    "life": (0.03, 0.15),
    "shifts": (0.25, 0.4),
    "shocks": (0.2, 0.2),
    "promotions": (0.1, 0.27),
    "week": (0.95, 0.5),
    "paydays": (0.15, 0.03),
    "year": (0.9, 0.65),
    "holidays": (0.75, 0.25),
}
# pattern: the share of a plain retailer's series that have it, and how many times its usual size it may be
PLAIN_PATTERNS = {
    "week": (0.3, 1),
    "year": (0.2, 2),
    "holidays": (0.2, 1.5),
    "ramp": (0.3, 1),
    "shifts": (0.6, 2.5),
    "shocks": (0.05, 1.5),
}
SIZES = (0.13, 1.45)  # of a retailer's drift and noise, from a whole trade's to a single item's
SEASONAL, SEASON_POWER = ("week", "year", "holidays"), 0.35  # steady retailers have large seasons too
PLAIN_SHARE = 0.27  # of the retailers: each of their series has one or two patterns, at full size, and no drift


class Draw(NamedTuple):
    step: Step
    dates: pd.DatetimeIndex
    sales: np.ndarray  # [series, steps] NaN where unknown
    groups: np.ndarray  # [series, 3] store, department and item
    drivers: np.ndarray  # [series, steps] the log effect of prices and promotions, as one would estimate it
    alike: bool  # whether all its series are of one kind, with no large ones that stand for many


def draw_retailer(rng: np.random.Generator) -> Draw:
    step = list(KINDS)[rng.choice(len(KINDS), p=[kind[0] for kind in KINDS.values()])]
    _, fewest, most, most_series = KINDS[step]
    first = pd.Timestamp("2000-01-01") + pd.Timedelta(days=int(rng.integers(10_000)))
    dates = step.calendar(first.replace(day=1) if step.months else first, int(rng.uniform(fewest, most)))
    plain = rng.random() < PLAIN_SHARE
    size = 1.0 if plain else math.exp(rng.uniform(*np.log(SIZES)))
    draw = Patterns(rng, step, dates, 0.3 if plain else min(size**0.7, 1))
    n = int(rng.integers(most_series // 3, most_series + 1))
    stores = int(rng.choice([1, 1, 1, 2, 3, 5, 8]))
    item = np.arange(n) // stores
    groups = np.column_stack([np.arange(n) % stores, item % rng.integers(1, 5), item])

    common = np.zeros((1, len(dates)), np.float32) if plain else _mixed(draw, 1, 0, size)
    common += draw.inflation(1) * (not plain and draw.chance(1 - 0.6 * size))
    parts = _plain(draw, n) if plain else _parts(draw, groups, size)
    logs = common * (1 + draw.between(0.05, 0.5) * draw.normal(n, 1)) + parts
    # A few large, steady series stand for the many that a real total holds.
    large = draw.chance(rng.choice([0, 0, 0.1, 0.2]), n)
    logs = np.where(large, common + 0.3 * logs - 0.3 * common, logs)
    drivers, error = _drivers(draw, n, 0 if plain else 0.35)
    volume = _volume(draw, groups, size * (not plain))
    mean = np.where(large, 300 * volume.max(), volume) * np.exp((logs + drivers).clip(-7, 5))
    mean *= _available(draw, n, size) | large
    sales = _with_gaps(draw, _sales(draw, mean, size * (not plain or rng.random() < 0.3), large), large)
    return Draw(step, dates, sales, groups, drivers * error, not large.any())


def _mixed(draw: Patterns, n: int, column: int, size: float) -> np.ndarray:
    logs = np.zeros((n, draw.steps), np.float32)
    for name, shares in PATTERNS.items():
        if draw.chance(shares[column]):
            scale = size**SEASON_POWER if name in SEASONAL else size
            logs += getattr(draw, name)(n) * scale * (draw.between(0.25, 1) if column and name == "week" else 1)
    if draw.chance(0.3):  # a few are far more seasonal than the rest
        logs += (draw.year(n) + draw.holidays(n)) * draw.chance(0.25, n) * draw.between(1, 4, n) * size**SEASON_POWER
    return logs


def _parts(draw: Patterns, groups: np.ndarray, size: float) -> np.ndarray:
    """What a store, a department, an item and a single series each add to the total's pattern."""
    logs = _mixed(draw, len(groups), 1, size) * draw.between(0.15, 1) * draw.between(0.6, 1.6, len(groups))
    logs += draw.ageing(len(groups)) * size * draw.chance(0.5 * size)
    for members, largest in zip(groups.T, (0.5, 0.9, 1.1), strict=True):
        if 1 < members.max() + 1 < len(groups):
            logs += (_mixed(draw, members.max() + 1, int(draw.chance(0.5).item()), size) * draw.between(0.12, largest))[
                members
            ]
    return logs


def _plain(draw: Patterns, n: int) -> np.ndarray:
    logs = np.zeros((n, draw.steps), np.float32)
    for name, (share, largest) in PLAIN_PATTERNS.items():
        rows = 1 if draw.chance(0.3) else n
        logs += getattr(draw, name)(rows) * draw.chance(share, rows) * draw.between(1, largest, rows)
    return logs


def _drivers(draw: Patterns, n: int, share: float) -> tuple[np.ndarray, np.ndarray]:
    """Known promotions, and the factor by which an estimate of their effect errs."""
    if not draw.chance(share):
        return np.zeros((n, draw.steps), np.float32), np.ones((1, 1), np.float32)
    error = np.exp(draw.between(0.03, 0.2) * draw.normal(n, 1) + draw.between(0.05, 0.4) * draw.wander(n, 7))
    return draw.promotions(n), error


def _volume(draw: Patterns, groups: np.ndarray, size: float) -> np.ndarray:
    """Mean sales a step. Steady series are large ones."""
    typical = draw.between(0.1, 12) if draw.chance(0.25 + 0.35 * size) else draw.between(8, 20_000)
    n, sizes = len(groups), ((0.05, 0.5), (0.1, 0.6), (0.4, 1.4))
    logs = sum(draw.normal(n, 1)[members] * draw.between(*size) for members, size in zip(groups.T, sizes, strict=True))
    return typical * np.exp(logs + draw.between(0.1, 0.5) * draw.normal(n, 1))


def _available(draw: Patterns, n: int, size: float) -> np.ndarray:
    """False where a series is out of stock, out of season, delisted or shut, and the data does not say so."""

    def some(retailers: float, series: float) -> np.ndarray:
        return draw.chance(draw.chance(retailers * np.clip(size, 0.5, 1)) * draw.between(series / 6, series), n)

    away = (draw.spells(draw.between(0.15, 3, n), draw.between(3, 90, n)) >= 1) & some(0.6, 1.1)
    away |= ~draw.in_season(n) & some(0.4, 0.6)
    away |= (draw.uniform(n, 1) * draw.day[-1] < draw.day) & some(0.55, 0.4)
    if draw.step.days <= 1:
        away |= (draw.uniform(1, 366) < 0.008)[:, draw.of_year] & some(0.3, 6)
        away |= (draw.uniform(n, 7) < 0.25)[:, draw.dates.day_of_week] & some(0.2, 0.5)
        away |= (draw.spells(draw.between(0.5, 4), draw.between(1, 4)) >= 1) & draw.chance(0.1)
    if draw.step is Step.HOUR:
        away |= (draw.dates.hour.to_numpy() < draw.rng.integers(5, 12)) & draw.chance(0.6)
    return ~away


def _sales(draw: Patterns, mean: np.ndarray, size: float, large: np.ndarray) -> np.ndarray:
    n = len(mean)
    averaging = max(1, draw.step.days) ** -0.25
    noise = draw.between(0.05, 0.65) * draw.between(0.7, 1.4, n) * size * averaging * np.where(large, 0.2, 1)
    shared = draw.between(0.02, 0.22) * size * averaging * draw.normal(1, draw.steps)
    wild = 1 + 2 * (draw.uniform(1, draw.steps) < 0.04), 1 + draw.between(0.2, 2) * (draw.uniform(n, draw.steps) < 0.04)
    mean = mean * np.exp((noise * wild[1] * draw.normal(n, draw.steps) - noise**2 / 2 + shared * wild[0]).clip(max=3))
    sales = draw.rng.poisson(mean.clip(max=1e9)).astype(np.float32)
    if draw.chance(0.3 * size):  # orders of very different sizes
        lumps = np.exp(draw.between(0.5, 1.7) * draw.normal(n, draw.steps) / np.sqrt(1 + sales / 8))
        sales *= np.where(large, 1, np.ceil(lumps * draw.between(0.7, 8, n)))
    if draw.chance(0.25 / (1 + size)):  # typing errors and one-off bulk orders
        sales *= 1 + (draw.uniform(n, draw.steps) < draw.between(5e-4, 5e-3)) * draw.between(1.5, 25, n) * ~large
    if draw.chance(0.3):  # money or weight
        sales *= draw.between(0.05, 200) * np.exp(
            draw.between(0.01, 0.4) * draw.normal(n, draw.steps) / np.sqrt(1 + sales)
        )
    return sales


def _with_gaps(draw: Patterns, sales: np.ndarray, large: np.ndarray) -> np.ndarray:
    """Launches, and steps of which nothing is known."""
    n = len(sales)
    launch = draw.uniform(n, 1) * draw.steps * (draw.chance(draw.between(0.03, 0.9), n) & ~large)
    age = (np.arange(draw.steps) - launch.astype(int)) * draw.step.days
    if draw.chance(0.3):  # a launch builds up or fades
        change = np.exp(draw.normal(n, 1) * 0.7 * np.exp(-age.clip(0) / draw.between(7, 400, n)) * (launch > 0))
        sales = np.floor(sales * change + draw.uniform(*sales.shape)) if (sales % 1 == 0).all() else sales * change
    unknown = age < 0
    if draw.chance(0.25):
        unknown = unknown | (draw.spells(draw.between(0.2, 6, n), draw.between(1, 60, n)) >= 1)
    if draw.step.days <= 1 and draw.chance(0.25):  # closures that are known as such
        unknown = (
            unknown | (draw.dates.day_of_week.to_numpy() == draw.rng.integers(7)) | (draw.uniform(draw.steps) < 0.015)
        )
    if draw.step is Step.HOUR and draw.chance(0.5):
        unknown = unknown | (sales.sum(0) == 0) & (draw.dates.hour.to_numpy() < 9)
    if draw.chance(0.06):  # no row without a sale, and no row read as unknown
        unknown = unknown | (sales == 0)
    return np.where(unknown, np.nan, sales).astype(np.float32)
