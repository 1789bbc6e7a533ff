"""Closures that the data announces: by a known flag, by a last selling day, or by giving a silent series no plan."""

import re

import numpy as np
import pandas as pd

from gnban_rdl.data.column import Column
from gnban_rdl.data.health.feeds import Feeds, from_first
from gnban_rdl.data.pooling import anywhere, everywhere, pooled
from gnban_rdl.data.step import Step

RECENT_YEARS = 2
MIN_EXPECTED_SALES = 30  # steps with a sale that a flag's steps should have had
TRICKLE = 0.001  # of those
NAMES = {0: r"(?:(?:is|store|shop)[ _-]?)?open", 1: r"(?:(?:is|store|shop)[ _-]?)?closed"}
QUIET_DAYS = 91
MIN_MISSED_SALES = 5  # steps with a sale that it should have had since its last
MIN_RATE_DAYS = 21
WEEKEND_DAYS = 3


def closing_flags(columns: tuple[Column, ...], target: np.ndarray, feeds: Feeds | None, step: Step) -> dict[str, int]:
    """The known flags under which nothing sells, each with the value that closes."""
    steps = slice(max(0, target.shape[1] - RECENT_YEARS * step.year), target.shape[1])
    numbers = [column for column in columns if column.known and column.kind == "numerical"]
    flags = [column for column in numbers if everywhere((column.name, "is a flag"), _is_flag(column, steps))]
    if not flags:
        return {}
    sold, counted = target[:, steps] > 0, ~np.isnan(target[:, steps])
    if feeds:  # a store that is closed often sends no rows
        counted |= ((feeds.rows == 0) & (feeds.units == 0))[feeds.store, steps]
    counted &= from_first(sold)
    found = {}
    for flag in flags:
        under = [counted & flag.equals(value, steps) for value in (0, 1)]
        counts = np.array([(np.count_nonzero(mask), np.count_nonzero(mask & sold)) for mask in under])
        cells, sales = pooled((flag.name, "sales under it"), counts).T.tolist()
        for value in (0, 1):
            expected = cells[value] * sales[1 - value] / max(1, int(cells[1 - value]))
            named = re.fullmatch(NAMES[value], flag.name, re.IGNORECASE)
            if (named or expected >= MIN_EXPECTED_SALES) and sales[value] <= TRICKLE * expected:
                found[flag.name] = value
    return found


def _is_flag(column: Column, steps: slice) -> bool:
    slots = np.unique(column.slot[steps])
    for some in (slots[-1:], slots):  # one slot is enough to rule out most columns
        values = column.values[:, some[some >= 0]]
        if not ((values == 0) | (values == 1) | np.isnan(values)).all():
            return False
    return True


def announced(
    columns: tuple[Column, ...], closing: dict[str, int], ends: np.ndarray | None, dates: pd.DatetimeIndex
) -> np.ndarray | None:
    """[series, dates]: where a flag closes a series or its last selling day has passed; None without either."""
    marks = [column.equals(closing[column.name], slice(len(dates))) for column in columns if column.name in closing]
    if ends is not None:
        marks.append(dates.to_numpy().astype("datetime64[D]") > ends[:, None])
    return np.logical_or.reduce(marks) if marks else None


def dropped(columns: tuple[Column, ...], target: np.ndarray, feeds: Feeds | None, step: Step) -> np.ndarray:
    """[series]: those that have stopped selling, and lack a known column over a horizon for which others have it."""
    observed, unplanned = target.shape[1], np.zeros(len(target), bool)
    for column in columns:
        if column.known and not column.withheld and len(column.slot) > observed:
            slots = np.unique(column.slot[observed:])
            lacks = np.isnan(column.values[:, slots[slots >= 0]]).all(1)
            unplanned |= lacks[column.row] & anywhere((column.name, "planned"), not lacks.all())
    series, first = np.flatnonzero(unplanned), max(0, observed - step.year)
    sold = target[series, first:] > 0
    quiet = np.where(sold.any(1), sold[:, ::-1].argmax(1), sold.shape[1])
    rate = sold.sum(1) / (sold.shape[1] - quiet - sold.argmax(1)).clip(step.within(MIN_RATE_DAYS))
    stopped = (quiet >= step.within(QUIET_DAYS)) | ((quiet * rate >= MIN_MISSED_SALES) & (quiet > 1))
    stopped &= ~np.isnan(target[series]).all(1)  # one that has never had a row is new
    if feeds:
        stopped &= ~feeds.unknown[feeds.store[series], -step.within(WEEKEND_DAYS) :].any(1)  # or its feed is only late
    unplanned[series] = stopped
    return unplanned
