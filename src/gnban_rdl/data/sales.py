"""The sales table as series, a calendar and a target."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import pandas as pd

from gnban_rdl.data.columns import Columns, Placement, is_numerical, used
from gnban_rdl.data.grid import Grid
from gnban_rdl.data.health.feeds import from_first
from gnban_rdl.data.health.repeats import Lines, without_repeats
from gnban_rdl.data.health.spellings import check_ids
from gnban_rdl.data.health.strays import stray_rows, subtotals
from gnban_rdl.data.parsing.rows import Rows, lookup, recoded
from gnban_rdl.data.parsing.values import as_numbers, as_text, require_numbers
from gnban_rdl.data.pooling import anywhere, distinct, pooled
from gnban_rdl.data.series import pop_series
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


def read_sales(spec: TaskSpec, rows: Rows, origin: pd.Timestamp | None, distinct_rows: Callable[[], Rows]) -> Sales:
    """`distinct_rows` reads the table again, with each row once."""
    rows.require([*spec.id, spec.time, spec.target])
    if not (count := len(rows)):
        raise GnbanError(f"Table {rows.table!r} has no rows.")
    notes: list[str] = []
    time, hours = pop_times(rows, spec.time, spec)
    amounts, where = rows.pop(spec.target), rows.where(spec.target)
    numbers = as_numbers(amounts.categories, spec, where, rows.may_group)
    amounts = recoded(amounts, pd.Series(require_numbers(amounts.categories, numbers, where)))
    if not rows.runs:
        time, hours, amounts = _without_strays(spec, rows, time, hours, amounts)
    keys, series = pop_series(rows, spec.id, len(time))

    if rows.runs and not spec.step:
        raise GnbanError(f"{where} holds lists, so the task must give their `step`.")
    # Lists are dated by their first step alone, so the gaps between those dates mean nothing.
    dated = distinct("dates", hours)[: 1 if rows.runs else None]
    weekly = not rows.runs and anywhere("weekly by series", weekly_by_series(series, time, hours))
    clock = sales_clock(spec, dated, rows.where(spec.time), weekly)
    if rows.runs:
        ends = lookup(time, clock.period(hours), 0) + [len(run) for run in rows.runs]
        last_hour = clock.start(pooled("end of the lists", ends.max(), max)) - 1
    elif len(with_target := distinct("dates with a target", hours[used(time, amounts.codes >= 0)])):
        last_hour = with_target[-1]
    else:
        raise GnbanError(f"{where} is empty.")
    timeline = make_timeline(clock, dated, last_hour, origin, weekly, notes)

    step = lookup(time, timeline.steps(hours).astype(np.int32), 0)
    grid = Grid(series, step, (len(keys), max(timeline.observed, int(step.max()) + 1)), rows.table)
    if anywhere("shared cells", grid.surplus):
        lines = Lines(rows, count, keys, series, time, hours, amounts, step <= timeline.origin)
        if fewer := without_repeats(spec, lines, distinct_rows):
            return read_sales(spec.model_copy(update={"repeats": "sum"}), fewer, origin, distinct_rows)
        notes.append(
            f"{len(grid.shared):,} rows share their series and {clock.step.noun} with another, and are summed."
        )
    target = _target(spec, grid, amounts, rows.runs, timeline, notes)
    del time, amounts, rows.runs[:]
    check_ids(keys, grid.filled, "respelt_ids" not in spec.as_is, notes)

    ids = pd.DataFrame({name: as_text(keys[name]).to_numpy(object) for name in keys}, keys.index)
    columns = Columns(spec, ids, notes, findings=rows.findings)
    slot = np.arange(len(timeline.dates))
    slot[grid.shape[1] :] = -1
    at = Placement(grid, step <= timeline.origin, np.arange(len(keys)), slot)
    for name in sorted(rows.columns):
        _add(columns, name, columns.typed(rows, name, name, at.seen), at)
    return Sales(keys, timeline, target, columns, grid)


def _without_strays(
    spec: TaskSpec, rows: Rows, time: pd.Categorical, hours: np.ndarray, amounts: pd.Categorical
) -> tuple[pd.Categorical, np.ndarray, pd.Categorical]:
    for find in (subtotals, stray_rows):
        if (found := find(spec, rows, time, hours, amounts)) is not None:
            kept = ~found
            rows.columns = {name: column[kept].remove_unused_categories() for name, column in rows.columns.items()}
            time, hours, amounts = time[kept].remove_unused_categories(), hours[used(time, kept)], amounts[kept]
    return time, hours, amounts


def _target(
    spec: TaskSpec, grid: Grid, amounts: pd.Categorical, runs: list[np.ndarray], timeline: Timeline, notes: list[str]
) -> np.ndarray:
    target = np.ascontiguousarray(grid.numbers(amounts, "sum")[:, : timeline.observed])
    for series, first, run in zip(grid.row, grid.slot, runs, strict=False):
        cells = target[series, first : first + len(run)]
        cells[:] = run if np.isnan(cells).all() else np.where(np.isnan(cells), run, cells + np.nan_to_num(run))
        grid.filled[series, first : first + len(run)] = True

    step = timeline.clock.step.noun
    if returns := np.count_nonzero(target < 0):
        notes.append(f"Returns outweigh sales in {returns:,} series-{step}s, which count as zero.")
        np.maximum(target, 0, out=target)
    known = ~np.isnan(target)
    begun = from_first(known)
    if new := np.count_nonzero(~begun[:, -1]):
        notes.append(f"{new:,} series have no target yet, and count as new.")
    gaps = begun > grid.filled[:, : timeline.observed]
    if count := np.count_nonzero(gaps):
        notes.append(f"{count:,} series-{step}s after a series' first row have no row, and count as {spec.missing}.")
    if empty := np.count_nonzero(begun) - count - np.count_nonzero(known):
        notes.append(f"{empty:,} series-{step}s have an empty target, and count as unknown.")
    if spec.missing == "zero":
        target[gaps] = 0
    if timeline.first_is_partial:
        target[:, 0] = np.nan
    return target


def _add(columns: Columns, name: str, column: pd.Categorical, at: Placement) -> None:
    spec, grid = columns.spec, at.grid
    if columns.is_empty(name, column, at):
        return
    if columns.may_be_static(name):
        varies = anywhere((name, "varies"), grid.varies(column, at.seen))
        if not varies or name in (*spec.static, *spec.text):
            if varies:
                columns.notes.append(f"{name} is static but differs within a series, so its latest value holds.")
            columns.add_static(name, column, at)
            return
    added = columns.add_timed(name, column, at)
    if added and grid.surplus:
        rule = f"their {spec.combine.get(name, 'mean')}" if is_numerical(column) else "all their labels"
        columns.notes.append(f"Where rows are summed, {name} takes {rule}.")
