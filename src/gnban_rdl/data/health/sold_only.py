"""Known columns that have a value only where something sold, and so would give the sale away.

Till lines are the usual source: a day without a sale has no row, or has one that a script filled with 0.
"""

from dataclasses import replace

import numpy as np
import pandas as pd
from pandas.api.types import is_float_dtype

from gnban_rdl.data.column import Column, nearest
from gnban_rdl.data.findings import Finding
from gnban_rdl.data.health.feeds import by_store, covered, runs
from gnban_rdl.data.panel import Panel
from gnban_rdl.data.pooling import anywhere, pooled

MIN_STEPS = 104  # looked at, where a year has fewer
MAX_LULL = 7  # slots
MIN_EMPTY = 10
MORE_OFTEN_EMPTY = 0.25  # without a sale than with one, as a share of the cells
MIN_EXPECTED = 30  # cells without a sale that should have held another value than the filler
STRAY = 0.01  # of those
COMPLETE = 0.98  # a row with values in this share of its cells gives next to nothing away
MIN_WITNESSED = 20  # cells in which several series of a group agree


def guard(panel: Panel, column: Column, seen: int) -> tuple[Column, Finding | None] | None:
    """The column made safe, or None if it is safe as it is. It is judged on the first `seen` steps."""
    steps = slice(max(0, seen - max(panel.step.year, MIN_STEPS)), seen)
    if not _agreed(column, _filler(column, *_cells(column, panel.target[:, steps], steps))):
        return None
    # That a closed shop has no promotion and no sale says nothing against the column.
    history = panel.history(panel.dates[seen - 1], 0)
    target = history.target[:, steps]
    target = target if history.closed is None else np.where(history.closed[:, steps], np.nan, target)
    slots, units, idle = _cells(column, target, steps)
    if column.name in history.closing or not (fillers := _agreed(column, _filler(column, slots, units, idle))):
        return None

    past, sales = _at_grain(column, np.nan_to_num(panel.target), slice(panel.observed))
    values = column.values.copy()
    if not anywhere((column.name, "sold at it"), (np.isin(values[:, slots], fillers) & (units > 0)).any()):
        values[np.isin(values, fillers)] = np.nan  # such as a price of 0, which is no price in the future either
    values[:, past] = np.where(np.isin(values[:, past], fillers) & (sales == 0), np.nan, values[:, past])
    recorded = values[:, : past[-1] + 1]
    _borrow(recorded, slots, panel.static, column.row)

    with_sale, live = ~np.isnan(recorded), idle | (units > 0)
    complete = (with_sale[:, slots] & live).sum(1) >= COMPLETE * live.sum(1).clip(1)
    recorded[complete] = pd.DataFrame(recorded[complete]).ffill(axis=1).to_numpy()
    if complete[live.any(1)].all():
        return replace(column, values=values), None
    with_sale[complete] = False
    recorded[~complete] = nearest(recorded[~complete], with_sale[~complete])
    count = int((~complete & live.any(1))[column.row].sum())
    problem = f"In {count:,} series, {column.name} has a value only where something sold"
    action = "the other steps take the nearest value, and a backtest does not know it over the horizon"
    return replace(column, values=values, with_sale=with_sale), Finding("sold_only", count, problem, action)


def _agreed(column: Column, fillers: list[float]) -> list[float]:
    """A filler that one part of a table shows is one in all of it."""
    return pooled((column.name, "fillers"), np.array(fillers), np.union1d).tolist()


def _cells(column: Column, target: np.ndarray, steps: slice) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The column's slots; the units sold in each cell; and the cells between a row's sales in which nothing sold."""
    slots, units = _at_grain(column, np.fmax(target, 0), steps)
    sold, idle = units > 0, _at_grain(column, target == 0, steps)[1] > 0
    place = np.arange(len(slots))
    if len(slots):
        between = (place > sold.argmax(1)[:, None]) & (place[::-1] > sold[:, ::-1].argmax(1)[:, None])
        idle &= between & ~sold & sold.any(1, keepdims=True)
    return slots, units, idle


def _at_grain(column: Column, cells: np.ndarray, steps: slice) -> tuple[np.ndarray, np.ndarray]:
    """The slots of `steps`, and [rows, those slots]: the sums of `cells`, [series, steps]."""
    slots, starts = np.unique(column.slot[steps], return_index=True)
    order, rows = np.argsort(starts), len(column.values)
    if not np.array_equal(column.row, np.arange(rows)):
        cells = by_store(column.row, rows + 1, cells, lambda block: block.sum(0, cells.dtype))[:rows]
    if len(slots) < cells.shape[1]:
        cells = np.add.reduceat(cells, starts[order], axis=1, dtype=cells.dtype)
    kept = slots[order] >= 0
    return slots[order][kept], cells if kept.all() else cells[:, kept]


def _filler(column: Column, slots: np.ndarray, units: np.ndarray, idle: np.ndarray) -> list[float]:
    """What stands in for a value where nothing sold: NaN or a constant. Empty if those cells have real values."""
    # An item that is not listed out of season has no price then, and rightly so. Short lulls show the difference.
    row, first, end = runs(idle)
    brief = end - first <= MAX_LULL
    lulls = covered(idle.shape, row[brief], first[brief], end[brief])
    if not lulls.any():
        return []
    values, sold = column.values[:, slots], units > 0
    when_idle = values[lulls]
    empty = np.isnan(when_idle)
    if empty.sum() >= MIN_EMPTY and empty.mean() > np.isnan(values[sold]).mean() + MORE_OFTEN_EMPTY:
        return [np.nan]
    if empty.all():
        return []
    usual = float(np.median(when_idle[~empty]))
    plain = values == usual
    strays = np.count_nonzero(idle & ~plain & ~np.isnan(values))
    if strays > STRAY * np.count_nonzero(idle):
        return []
    special, plain_sold = sold & ~plain & ~np.isnan(values), sold & plain
    # A real promotion makes steps without a sale rarer, the more so the more it raises the sales that there are.
    plain_mean = (units * plain_sold).sum(1) / plain_sold.sum(1).clip(1)
    both = special & (plain_mean > 0)[:, None]
    lift = max(1.0, float((units / plain_mean.clip(1e-9)[:, None])[both].mean())) if both.any() else 1.0
    if not plain_sold.any() and len(np.unique(values[special])) == 1:
        return []  # a flag or a label that closes the shop
    idle_share = idle.sum(1) / (idle | plain_sold).sum(1).clip(1)
    expected = np.minimum(special.sum(1) * idle_share ** (lift**2), idle.sum(1)).sum()
    return [usual] if expected >= MIN_EXPECTED and strays <= STRAY * expected else []


def _borrow(recorded: np.ndarray, slots: np.ndarray, static: pd.DataFrame, row: np.ndarray) -> None:
    """Where all series of some group agree on each date, as on a holiday, fill empty cells from the others."""
    owners = static.iloc[pd.Series(np.arange(len(row))).groupby(row).first()]
    groupings = [pd.factorize(values)[0] for _, values in owners.items() if not is_float_dtype(values)]
    for group in sorted([np.zeros(len(owners), int), *groupings], key=np.max):
        if group.max() + 1 == len(group):
            return
        groups = pd.DataFrame(recorded[:, slots]).groupby(group)
        witnessed = groups.count() > 1
        high, low = groups.max().where(witnessed), groups.min().where(witnessed)
        if witnessed.sum().sum() >= MIN_WITNESSED and high.equals(low) and (high.max(axis=1) > high.min(axis=1)).any():
            shared = pd.DataFrame(recorded).groupby(group).max().to_numpy()[group]
            np.copyto(recorded, shared, where=np.isnan(recorded))
            return
