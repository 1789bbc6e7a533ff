"""Rows that were loaded twice, told from till lines that happen to be alike.

A cell here is one series on one date. Till lines give a cell any number of rows with any amounts. A second load
gives every row in some stretch of the table a twin.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from gnban_rdl.data.clock import written
from gnban_rdl.data.findings import MAX_EXAMPLES, Finding
from gnban_rdl.data.health.feeds import runs, store_column
from gnban_rdl.data.parsing.rows import Rows
from gnban_rdl.data.pooling import anywhere, earliest, everywhere, pooled
from gnban_rdl.data.spec import TaskSpec
from gnban_rdl.errors import GnbanError

BY_CHANCE = 1e-3
MIN_CELLS = 10
# Till lines that come at random leave at most 37% of the cells with exactly one row.
ONE_ROW_A_CELL = 0.6
COPIES = (2, 3)


@dataclass(frozen=True)
class Lines:
    """The sales table's rows, part of the way through reading."""

    rows: Rows  # the columns besides the ids, the time and the target
    count: int  # of the rows as they were read
    keys: pd.DataFrame  # [series]
    series: np.ndarray
    time: pd.Categorical
    hours: np.ndarray  # of each distinct time
    amounts: pd.Categorical
    seen: np.ndarray  # up to the origin

    def named(self, rows: np.ndarray) -> tuple[str, ...]:
        return tuple(
            " ".join([*map(str, self.keys.iloc[self.series[row]]), written(self.hours[self.time.codes[row]])])
            for row in rows[:MAX_EXAMPLES]
        )


@dataclass(frozen=True)
class Twins:
    examples: np.ndarray  # positions of rows that have a twin, each from another cell
    plain: bool  # the table otherwise has one row for each series and date, so these are no till lines
    improbable: bool  # till lines would hardly agree in their amounts so often


def without_repeats(spec: TaskSpec, lines: Lines, distinct_rows: Callable[[], Rows]) -> Rows | None:
    """The table with each row once, if that is plainly right; None if its rows are to be summed; or a refusal."""
    if spec.repeats:
        return distinct_rows() if spec.repeats == "drop" else None
    table, day = lines.rows.table, np.unique(lines.hours, return_inverse=True)[1][lines.time.codes]
    if lines.rows.runs:
        if anywhere("lists twice", len(distinct_rows().runs) < lines.count):
            raise GnbanError(f"Table {table!r} holds whole rows twice: set `repeats` to drop, or to sum.")
        return None
    if everywhere("one row a date", np.diff(np.sort(lines.series.astype(np.int64) * len(lines.hours) + day)).all()):
        return None  # the rows share only a longer step
    column = store_column(spec, lines.keys)
    store = pd.factorize(lines.keys[column])[0] if column in lines.keys else np.zeros(len(lines.keys), int)

    def twins_among(rows: np.ndarray) -> Twins | None:
        found = _twins(lines.series[rows], day[rows], lines.amounts[rows], store) if len(rows) else None
        return found and replace(found, examples=rows[found.examples])

    # What is done to the rows up to the origin must not depend on later ones, so those are judged apart.
    sales = np.flatnonzero(lines.amounts.codes >= 0)
    twins = (None if lines.seen[sales].all() else twins_among(sales[lines.seen[sales]])) or twins_among(sales)
    examples = pooled("twins", lines.named(twins.examples) if twins else (), earliest)
    plain = everywhere("plain twins", not twins or twins.plain)
    if examples and (count := pooled("copies", lines.count - len(fewer := distinct_rows()))):
        if not plain:
            raise GnbanError(
                f"{count:,} rows of {table} are exact copies of others, such as {examples[0]}: set `repeats` to drop "
                "if they were loaded twice, or to sum if they are till lines."
            )
        problem = f"{count:,} rows of {table} are exact copies of others"
        fewer.findings.append(Finding("repeated_rows", count, problem, "each counts once", examples))
        return fewer
    others = [column.codes[sales] for column in (lines.time, *lines.rows.columns.values())]
    doubled = (
        twins.examples if twins and twins.improbable else sales[_restated(lines.series[sales], day[sales], others)]
    )
    if examples := pooled("two rows a cell", lines.named(doubled), earliest):
        raise GnbanError(
            f"Table {table!r} has two rows for each series over a stretch of dates, such as {examples[0]}: "
            "remove the older export, or set `repeats` to sum if both are sales."
        )
    return None


def _twins(series: np.ndarray, day: np.ndarray, amounts: pd.Categorical, store: np.ndarray) -> Twins | None:
    """`series` and `day` number each row's series and date, and `store` each series' store. None if all looks well."""
    days, kinds = int(day.max()) + 1, len(amounts.categories)
    cells, first, cell, count = _cells(series.astype(np.int64) * days + day)
    pairs, alike = np.unique(cell * kinds + amounts.codes, return_counts=True)
    starts = np.flatnonzero(np.diff(pairs // kinds, prepend=-1))
    copies, identical = np.gcd.reduceat(alike, starts), np.maximum.reduceat(alike, starts) == count
    values = amounts.categories.to_numpy()
    sold = np.logical_or.reduceat(values[pairs % kinds] != 0, starts)
    of_series, of_day = np.divmod(cells, days)

    shared = (count > 1) & sold
    if not shared.any():
        return None
    by_day = _order(of_day)
    orders = [np.arange(len(cells)), by_day, by_day[_order(store[of_series[by_day]])]]
    orders = [order[sold[order]] for order in orders]
    stretches = [order[_stretch(copies[order] % each == 0)] for each in COPIES for order in orders]
    twins, all_alike = max(stretches, key=len), bool(identical[shared].all())
    if not len(twins) and not all_alike:
        return None

    spans = pd.Series(of_day).groupby(of_series).agg(["min", "max"])
    singles = np.count_nonzero(count == 1)
    totals = singles >= max(2 * MIN_CELLS, ONE_ROW_A_CELL * (spans["max"] - spans["min"] + 1).sum())
    suspects = twins if len(twins) else np.flatnonzero(shared)
    improbable = _log_chance(series, amounts.codes, first[suspects]) < np.log(BY_CHANCE)
    more_than_one = np.median(values[amounts.codes[first[suspects]]]) > 1
    plain = totals and all_alike and np.ptp(count[shared]) == 0 and bool(len(twins) or more_than_one)
    if plain or len(twins) or improbable:
        return Twins(first[suspects], bool(plain), bool(improbable and len(twins)))
    return None


def _restated(series: np.ndarray, day: np.ndarray, others: list[np.ndarray]) -> np.ndarray:
    """Rows from a stretch of dates with two rows a cell in a table that has one, and no column to tell them apart."""
    number = day.astype(np.int64) * (int(series.max(initial=0)) + 1) + series
    count = np.unique(number, return_counts=True)[1]
    if count.max(initial=0) != 2 or np.count_nonzero(count == 1) < MIN_CELLS:
        return np.empty(0, int)
    cells, first, cell, _ = _cells(number)
    differs = np.zeros(len(cells), bool)
    for codes in others:
        differs[cell[codes != codes[first][cell]]] = True
    return first[_stretch((count == 2) & ~differs)]


def _cells(number: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    """From each row's cell number: the distinct numbers, a row of each, each row's place among them, and counts."""
    cells, cell, count = np.unique(number, return_inverse=True, return_counts=True)
    row = np.empty(len(cells), int)
    row[cell] = np.arange(len(cell))
    return cells, row, cell, count


def _order(keys: np.ndarray) -> np.ndarray:
    """A stable order. NumPy sorts narrow integers in linear time."""
    return np.argsort(keys.astype(np.min_scalar_type(keys.max())), kind="stable")


def _stretch(marked: np.ndarray) -> slice:
    """The longest run of marks, if it is too long for coins tossed at each place."""
    _, first, end = runs(marked[None])
    longest = int(np.argmax(end - first)) if len(first) else None
    if longest is None or len(marked) < MIN_CELLS:
        return slice(0)
    is_long = marked.all() or end[longest] - first[longest] > np.log2(len(marked) / BY_CHANCE)
    return slice(first[longest], end[longest]) if is_long else slice(0)


def _log_chance(series: np.ndarray, codes: np.ndarray, rows: np.ndarray) -> float:
    """That another line of the same series has the amount of each of these rows."""
    kinds = int(codes.max()) + 1
    pairs, count = np.unique(series.astype(np.int64) * kinds + codes, return_counts=True)
    same = count[np.searchsorted(pairs, series[rows].astype(np.int64) * kinds + codes[rows])]
    return float(np.log(same / np.bincount(series)[series[rows]]).sum())
