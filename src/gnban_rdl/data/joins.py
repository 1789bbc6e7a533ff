"""The other tables, joined to the series by their keys and to the calendar by their own step."""

import numpy as np
import pandas as pd

from gnban_rdl.data.clock import HOURS_A_WEEK, clock_for, hour_numbers, own_step, written
from gnban_rdl.data.columns import NO_LABEL, Columns, Placement, is_numerical
from gnban_rdl.data.findings import Finding
from gnban_rdl.data.grid import Grid, match
from gnban_rdl.data.health.spellings import respelt
from gnban_rdl.data.parsing.rows import Rows, listed, lookup, recoded
from gnban_rdl.data.parsing.values import as_text
from gnban_rdl.data.pooling import anywhere, pooled
from gnban_rdl.data.spec import Table, TaskSpec
from gnban_rdl.data.step import HOURS_A_DAY, Step
from gnban_rdl.data.timeline import Timeline, pop_times
from gnban_rdl.errors import GnbanError

MIN_PERIODS = 4


def join(columns: Columns, timeline: Timeline, table: Table, rows: Rows) -> None:
    """Add a table's columns. They keep its grain, so no join can multiply sales."""
    spec, name = columns.spec, rows.table
    time = table.time or (spec.time if spec.time in rows.columns else None)
    keys = _keys(columns, table, rows)
    if not keys and not time:
        raise GnbanError(f"Table {name!r} shares no column with the series or their dates: give its `keys` or `time`.")
    count = len(rows)
    if not anywhere((name, "has rows"), count) and not table.sparse:
        raise GnbanError(
            f"Table {name!r} has no rows. If it lists only what happens, such as offers, set its `sparse`."
        )
    ours = {theirs: _spelt_as_ours(columns, rows, own, theirs, bool(time)) for own, theirs in keys.items()}
    of_series, of_rows = match(columns.static, ours, count)
    if time:
        column, hours = pop_times(rows, time, spec)
        dated = pooled((name, "hours"), np.unique(hours), np.union1d)
        slot_of_date, slot = _slots(spec, timeline, table, dated, name)
        slot_of_time = slot_of_date[dated.searchsorted(hours)]
        day, place = lookup(column, hours, 0), lookup(column, slot_of_time, 0)
    else:
        day = place = np.zeros_like(of_rows)
        slot = np.where(np.arange(len(timeline.dates)) < timeline.observed + spec.horizon, 0, -1)

    kept = np.minimum(of_rows, place) >= 0
    if not anywhere((name, "matches"), kept.any()) and not table.sparse:
        raise GnbanError(f"No row of table {name!r} matches the sales on {listed([*keys, time] if time else keys)}.")
    if not kept.all():
        rows.columns = {title: values[kept] for title, values in rows.columns.items()}
        of_rows, place, day = of_rows[kept], place[kept], day[kept]
    grid = Grid(of_rows, place, (int(of_series.max()) + 1, int(max(slot.max(), place.max(initial=0))) + 1), name)
    if not table.sparse and (unmatched := np.count_nonzero(grid.filled.sum(axis=1)[of_series] == 0)):
        columns.notes.append(f"{unmatched:,} series have no row in {name}, so its columns are missing for them.")
    if grid.surplus:
        columns.notes.append(f"{len(grid.shared):,} rows of {name} share their keys and step, and are merged.")
    last_seen = slot[: timeline.origin + 1].max()
    at = Placement(grid, place <= last_seen, of_series, slot, table.sparse)

    for own in sorted(rows.columns):
        title = columns.title(name, own)
        values = columns.typed(rows, own, title, at.seen)
        if columns.is_empty(title, values, at):
            continue
        may_differ = title in spec.combine or (
            time and (table.step == Step.HOUR != spec.step or not is_numerical(values))
        )
        if not may_differ and (row := _conflict(grid, day, values)) is not None:
            series = columns.static.iloc[int(np.argmax(of_series == of_rows[row]))]
            key = [f"{ours} {series[theirs]}" for ours, theirs in keys.items()] + [written(day[row])] * bool(time)
            raise GnbanError(
                f"Table {name!r} gives several values of {own!r} for {listed(key)}: "
                "remove the duplicates, or set the table's `keys` and `time`, or a rule under `combine`."
            )
        if title in (*spec.static, *spec.text) or not (time or title in (*spec.known, spec.price)):
            columns.add_static(title, values, at)
            if title in spec.combine and not time:
                columns.static[title] = grid.numbers(values, spec.combine[title])[of_series, 0].astype(float)
        else:
            columns.add_timed(title, values, at)


def _keys(columns: Columns, table: Table, rows: Rows) -> dict[str, str]:
    """The table's key columns, each with the static column that it matches: by default, those named alike."""
    static = {name.casefold(): name for name in columns.static}
    if table.keys is None:
        shared = {own: static[own.casefold()] for own in rows.columns if own.casefold() in static}
        keys = {own: theirs for own, theirs in shared.items() if theirs in columns.spec.id} or shared
    else:
        if strangers := [theirs for theirs in table.keys.values() if theirs.casefold() not in static]:
            raise GnbanError(
                f"Table {rows.table!r} joins on {strangers[0]!r}, which is neither an id nor a static column of an "
                "earlier table."
            )
        keys = {own: static[theirs.casefold()] for own, theirs in table.keys.items()}
    for theirs in keys.values():  # a key is a name, even where it is written as a number
        columns.static[theirs] = as_text(columns.static[theirs]).fillna(NO_LABEL).to_numpy(object)
    return keys


def _spelt_as_ours(columns: Columns, rows: Rows, own: str, theirs: str, dated: bool) -> pd.Categorical:
    column = rows.pop(own)
    text = as_text(column.categories)
    meant = text if "respelt_ids" in columns.spec.as_is else respelt(column.categories, columns.static[theirs], dated)
    if not (changed := meant != text).any():
        return column
    examples = tuple(sorted(text[changed] + " for " + meant[changed]))
    problem = f"{rows.where(own)} spells {changed.sum():,} of its keys otherwise than the sales do"
    rows.findings.append(Finding("respelt_ids", changed.sum(), problem, "they are matched all the same", examples))
    return recoded(column, meant)


def _slots(
    spec: TaskSpec, timeline: Timeline, table: Table, hours: np.ndarray, name: str
) -> tuple[np.ndarray, np.ndarray]:
    """The slot of each of the table's `hours`, and of each of the panel's steps; -1 where there is none."""
    distinct, steps = np.unique(hours), hour_numbers(timeline.dates)
    step = table.step or (Step.HOUR if (distinct % HOURS_A_DAY).any() else own_step(distinct // HOURS_A_DAY))
    if not table.step and step.days > timeline.clock.step.days and step not in (Step.DAY, Step.WEEK, Step.MONTH):
        # A few events may lie a fortnight or a quarter apart without lasting that long.
        step = Step.DAY if table.sparse or len(distinct) < MIN_PERIODS else step
    clock = clock_for(distinct, step) if len(distinct) else timeline.clock
    if step.days < timeline.clock.step.days:
        # Weekly sales may be dated by their first day or their last, and a wrong guess would leak a week.
        undecided = timeline.clock.step.weeks and timeline.one_date_a_step and not spec.week_start
        if undecided and ((distinct - steps[0]) % HOURS_A_WEEK).any():
            raise GnbanError(f"Table {name!r} is daily and the sales are weekly: set `week_start` to place its days.")
        # A week counts towards the month in which it ends, so that no month holds later days.
        clock, hours = timeline.clock, hours + max(0, step.weeks * HOURS_A_WEEK - HOURS_A_DAY)
    periods = clock.period(steps)
    slot, slot_of_time = periods - periods[0], clock.period(hours) - periods[0]
    slot_of_time[slot_of_time > slot[-1]] = -1
    reach = max(slot_of_time.max(initial=0), slot[timeline.observed + spec.horizon - 1] if table.sparse else 0)
    return slot_of_time, np.where(slot <= reach, slot, -1)


def _conflict(grid: Grid, day: np.ndarray, column: pd.Categorical) -> int | None:
    """A row whose value differs from that of another with the same keys and date."""
    shared = grid.shared
    rows = pd.DataFrame({"key": grid.row[shared], "day": day[shared], "value": column.codes[shared]}, index=shared)
    rows = rows[rows.value >= 0].drop_duplicates()
    rows = rows[rows.duplicated(["key", "day"])].sort_values(["key", "day"])
    return int(rows.index[0]) if len(rows) else None
