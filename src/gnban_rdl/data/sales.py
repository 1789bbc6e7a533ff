"""The sales table as series, a calendar and a target."""

import re
from dataclasses import dataclass

import numpy as np
import pandas as pd
from pandas.api.types import is_string_dtype

from gnban_rdl.data.columns import Columns, Placement, is_numerical, used
from gnban_rdl.data.grid import Grid
from gnban_rdl.data.parsing.rows import Rows, lookup, recoded
from gnban_rdl.data.parsing.values import as_numbers, as_text, require_numbers
from gnban_rdl.data.spec import TaskSpec
from gnban_rdl.data.timeline import Timeline, make_timeline, pop_times, sales_clock, weekly_by_series
from gnban_rdl.errors import GnbanError


@dataclass(frozen=True)
class Sales:
    keys: pd.DataFrame
    timeline: Timeline
    target: np.ndarray
    columns: Columns
    grid: Grid


def read_sales(spec: TaskSpec, rows: Rows, origin: pd.Timestamp | None) -> Sales:
    rows.require([*spec.id, spec.time, spec.target])
    if not len(rows):
        raise GnbanError(f"Table {rows.table!r} has no rows.")
    notes: list[str] = []
    time, hours = pop_times(rows, spec.time, spec)
    keys, series = _series(rows, spec.id, notes)
    amounts, where = rows.pop(spec.target), rows.where(spec.target)
    numbers = as_numbers(amounts.categories, spec, where, rows.may_group)
    amounts = recoded(amounts, pd.Series(require_numbers(amounts.categories, numbers, where)))

    if rows.runs and not spec.step:
        raise GnbanError(f"{where} holds lists, so the task must give their `step`.")
    # Lists are dated by their first step alone, so the gaps between those dates mean nothing.
    distinct = hours.min(keepdims=True) if rows.runs else np.unique(hours)
    weekly = not rows.runs and weekly_by_series(series, time, hours)
    clock = sales_clock(spec, distinct, rows.where(spec.time), weekly)
    if rows.runs:
        ends = lookup(time, clock.period(hours), 0) + [len(run) for run in rows.runs]
        last_hour = clock.start(ends.max()) - 1
    elif (with_target := used(time, amounts.codes >= 0)).any():
        last_hour = hours[with_target].max()
    else:
        raise GnbanError(f"{where} is empty.")
    timeline = make_timeline(clock, distinct, last_hour, origin, weekly, notes)

    step = lookup(time, timeline.steps(hours).astype(np.int32), 0)
    del time
    grid = Grid(series, step, (len(keys), max(timeline.observed, int(step.max()) + 1)), rows.table)
    if grid.surplus:
        notes.append(f"{len(grid.shared):,} rows share their series and {clock.step} with another, and are summed.")
    target = _target(spec, grid, amounts, rows.runs, timeline, notes)
    del amounts, rows.runs[:]

    ids = pd.DataFrame({name: as_text(keys[name]).to_numpy(object) for name in keys}, keys.index)
    columns = Columns(spec, ids, notes)
    slot = np.arange(len(timeline.dates))
    slot[grid.shape[1] :] = -1
    at = Placement(grid, step <= timeline.origin, np.arange(len(keys)), slot)
    for name in sorted(rows.columns):
        _add(columns, name, columns.typed(rows, name, name, at.seen), at, timeline)
    return Sales(keys, timeline, target, columns, grid)


def _series(rows: Rows, names: list[str], notes: list[str]) -> tuple[pd.DataFrame, np.ndarray]:
    """The distinct ids in their natural order, and each row's place among them."""
    series, keys, ranks = np.zeros(len(rows), np.int32), pd.DataFrame(index=[0]), np.empty((0, 1), np.int64)
    for name in names:
        column = rows.pop(name)
        if empty := int((column.codes < 0).sum()):
            raise GnbanError(f"{rows.where(name)} is empty in {empty:,} of its rows, and every row needs an id.")
        values = column.categories
        plain = as_text(values).str.normalize("NFKC").str.lower().str.rstrip(".")
        if plain.duplicated().any():
            alike = sorted(values[plain == plain[plain.duplicated()].min()])
            notes.append(f"{name} holds ids that look alike, such as {alike[0]!r} and {alike[1]!r}; they stay apart.")
        pairs = series.astype(np.int64)
        pairs *= len(values)
        pairs += column.codes
        pairs, distinct = pd.factorize(pairs)
        series = pairs.astype(np.int32)
        earlier, own = np.divmod(distinct, len(values))
        ranks = np.vstack([_natural_ranks(values)[own], ranks[:, earlier]])
        # Text becomes integers only where that loses nothing: 007 stays text, and so does the 7 beside it.
        if rows.from_text and is_string_dtype(values) and as_text(values).str.fullmatch(r"0|-?[1-9][0-9]{0,17}").all():
            values = values.astype("int64")
        keys = keys.iloc[earlier].reset_index(drop=True)
        keys[name] = values[own]
    order = np.lexsort(ranks) if names else np.zeros(1, int)
    return keys.iloc[order].reset_index(drop=True), np.argsort(order).astype(np.int32)[series]


def _natural_ranks(values: pd.Index) -> np.ndarray:
    """Ranks in which 2 comes before 10, so that ids have one order whatever their type."""
    spelt = zip(as_text(values), values, strict=True)
    padded = [(re.sub(r"\d+", lambda digits: digits[0].zfill(24), text), str(value)) for text, value in spelt]
    return np.argsort(sorted(range(len(padded)), key=padded.__getitem__))


def _target(
    spec: TaskSpec, grid: Grid, amounts: pd.Categorical, runs: list[np.ndarray], timeline: Timeline, notes: list[str]
) -> np.ndarray:
    target = np.ascontiguousarray(grid.numbers(amounts, "sum")[:, : timeline.observed])
    for series, first, run in zip(grid.row, grid.slot, runs, strict=False):
        cells = target[series, first : first + len(run)]
        cells[:] = np.where(np.isnan(cells), run, cells + np.nan_to_num(run))
        grid.filled[series, first : first + len(run)] = True

    step = timeline.clock.step.noun
    if returns := np.count_nonzero(target < 0):
        notes.append(f"Returns outweigh sales in {returns:,} series-{step}s, which count as zero.")
        np.maximum(target, 0, out=target)
    begun = np.logical_or.accumulate(~np.isnan(target), axis=1)
    if new := np.count_nonzero(~begun[:, -1]):
        notes.append(f"{new:,} series have no target yet, and count as new.")
    gaps = begun > grid.filled[:, : timeline.observed]
    if count := np.count_nonzero(gaps):
        notes.append(f"{count:,} series-{step}s after a series' first row have no row, and count as {spec.missing}.")
    if empty := np.count_nonzero(begun) - count - np.count_nonzero(~np.isnan(target)):
        notes.append(f"{empty:,} series-{step}s have an empty target, and count as unknown.")
    if spec.missing == "zero":
        target[gaps] = 0
    if timeline.first_is_partial:
        target[:, 0] = np.nan
    return target


def _add(columns: Columns, name: str, column: pd.Categorical, at: Placement, timeline: Timeline) -> None:
    spec, grid = columns.spec, at.grid
    if columns.is_empty(name, column, at):
        return
    if columns.may_be_static(name):
        varies = grid.varies(column, at.seen)
        if not varies or name in (*spec.static, *spec.text):
            if varies:
                columns.notes.append(f"{name} is static but differs within a series, so its latest value holds.")
            columns.add_static(name, column, at)
            return
    added = columns.add_timed(name, column, at)
    if added and grid.surplus:
        rule = f"their {spec.combine.get(name, 'mean')}" if is_numerical(column) else "all their labels"
        columns.notes.append(f"Where rows are summed, {name} takes {rule}.")
