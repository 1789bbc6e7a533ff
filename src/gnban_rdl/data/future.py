"""The known columns over the horizon, as a table to read, to fill in or to change."""

import re
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from gnban_rdl.data.clock import clock_for, hour_numbers
from gnban_rdl.data.columns import NO_LABEL, ROW_NUMBERS, Columns
from gnban_rdl.data.grid import Grid, match
from gnban_rdl.data.load import pin_roles
from gnban_rdl.data.panel import Column, History
from gnban_rdl.data.parsing.rows import Rows, listed, lookup, read_rows, recoded
from gnban_rdl.data.parsing.values import as_text
from gnban_rdl.data.pooling import anywhere
from gnban_rdl.data.sources.database import connect
from gnban_rdl.data.sources.files import task_files
from gnban_rdl.data.spec import Table, TaskSpec
from gnban_rdl.data.timeline import pop_times
from gnban_rdl.errors import GnbanError

PART_OF_A_DATE = r"(?:day|week|month|quarter|year|hour|of|name|[ _]|dow|wday)+"


def future_rows(spec: TaskSpec, history: History) -> pd.DataFrame:
    """One row for each series and step of the horizon, with the known columns: empty where the data has no value."""
    rows = history.keys.iloc[np.repeat(np.arange(len(history)), history.horizon)].reset_index(drop=True)
    rows[spec.time] = np.tile(history.dates[history.observed :], len(history))
    for column in history.columns:
        if column.known:
            values = column.dense(slice(history.observed, None)).ravel()
            if column.kind != "numerical":
                values = np.array([*column.labels, None], object)[np.nan_to_num(values, nan=-1).astype(int)]
            rows[column.name] = values
    return rows


def missing_rows(spec: TaskSpec, history: History) -> pd.DataFrame:
    """Those of `future_rows` that lack a value, on steps on which something can sell."""
    rows = future_rows(spec, history)
    lacking = rows.isna().any(axis=1).to_numpy()
    if history.closed is not None:
        lacking = lacking & ~history.closed[:, history.observed :].ravel()
    return rows[lacking].reset_index(drop=True)


def with_future(spec: TaskSpec, history: History, table: Any) -> History:
    """The panel with known values from `table`, a frame or a file. An empty cell changes nothing.

    A row applies to every series that its id or static columns match and, without a date, to the whole horizon.
    """
    spec = pin_roles(spec, history)
    rows = read_future(spec, table)
    known = {column.name: column for column in history.columns if column.known}
    if not (given := [name for name in rows.columns if name in known]):
        raise GnbanError(f"The future table has none of the columns known in advance ({listed(known) or 'none'}).")
    for name, values in rows.columns.items():
        if name not in (*known, *history.static, spec.time, spec.target) and not _says_nothing(
            name, values, rows, spec
        ):
            raise GnbanError(f"The future table gives {name!r}, but only {listed(known)} can be known in advance.")

    of_series, of_rows = matched(spec, history, rows)
    step = horizon_steps(spec, history, rows)
    ahead = np.ones(len(of_rows), bool) if step is None else (step >= 0) & (step < history.horizon)
    if not anywhere("future rows ahead", ahead.any()):
        first, last = map(history.step.written, history.dates[history.observed :][[0, -1]])
        raise GnbanError(f"The future table has no row in the horizon, {first} to {last}.")
    slot, slots = (np.zeros_like(of_rows), 1) if step is None else (step, history.horizon)
    grid = Grid(of_rows[ahead], slot[ahead], (int(of_series.max()) + 1, slots), rows.table)

    if not rows.may_group and not any(as_text(rows.columns[name].categories).str.contains(",").any() for name in given):
        spec = spec.model_copy(update={"decimal": "."})  # as in the tables that we write, whatever the task's own have
    reader = Columns(spec, history.static, [])
    values = {name: reader.typed(rows, name, name, ahead)[ahead] for name in given}
    return history.with_columns(_changed(known[name], values[name], grid, of_series, history) for name in given)


def _says_nothing(name: str, values: pd.Categorical, rows: Rows, spec: TaskSpec) -> bool:
    """Whether a column is empty, is one that the data did without, numbers the rows or only repeats the date."""
    if (values.codes < 0).all() or name.casefold() in map(str.casefold, spec.optional):
        return True
    if re.fullmatch(f"id|row|index|{ROW_NUMBERS}|\\(column \\d+\\)", name, re.IGNORECASE):
        return len(values.categories) == len(values)
    if re.fullmatch(PART_OF_A_DATE, name, re.IGNORECASE) and spec.time in rows.columns:
        return bool(pd.Series(values.codes).groupby(rows.columns[spec.time].codes).nunique().max() == 1)
    return False


def read_future(spec: TaskSpec, table: Any) -> Rows:
    is_file = isinstance(table, str | Path)
    frames = {} if is_file else {"future": table}
    tables = {"future": Table(file=Path(table).name if is_file else None)}
    spec = spec.model_copy(update={"tables": tables, "sources": {}, "sql": None})
    with connect(spec, task_files(spec, Path(table).parent, frames) if is_file else {}, frames) as database:
        rows = read_rows(database, spec, "future")
    # Our CSV files put an apostrophe before what a spreadsheet would take for a formula.
    for name, column in rows.columns.items() if rows.from_text else ():
        rows.columns[name] = recoded(
            column, as_text(column.categories).str.replace(r"^'('*(?:\s*[=+@-]|[\t\r]))", r"\1", regex=True)
        )
    return rows


def matched(spec: TaskSpec, history: History, rows: Rows) -> tuple[np.ndarray, np.ndarray]:
    names = (
        spec.id
        if spec.id and set(spec.id) <= set(rows.columns)
        else [name for name in history.static if name in rows.columns]
    )
    of_series, of_rows = match(history.static, {name: rows.columns[name] for name in names}, len(rows))
    if len(strangers := np.flatnonzero(of_rows < 0)):
        key = listed(f"{name} {rows.columns[name][strangers[0]]}" for name in names)
        raise GnbanError(f"The future table names {key}, which is no series of the data.")
    return of_series, of_rows


def horizon_steps(spec: TaskSpec, history: History, rows: Rows) -> np.ndarray | None:
    """Each row's step, counted from the first of the horizon."""
    if spec.time not in rows.columns:
        return None
    time, hours = pop_times(rows, spec.time, spec)
    own = hour_numbers(history.dates)
    clock = clock_for(own, history.step, spec.week_start)
    return lookup(time, clock.period(hours) - clock.period(own)[history.observed - 1] - 1, 0)


def _changed(column: Column, given: pd.Categorical, grid: Grid, of_series: np.ndarray, history: History) -> Column:
    labels = column.labels
    if column.kind != "numerical":
        labels += tuple(sorted(set(given.categories) - set(labels)))
        given = given.rename_categories(pd.Index(labels).get_indexer(given.categories).astype(float))
    values = grid.numbers(given, "max")
    if grid.surplus and not np.array_equal(values, grid.numbers(given, "min"), equal_nan=True):
        raise GnbanError(f"The future table gives several values of {column.name!r} for one series and {history.step}.")

    before = column.dense(slice(history.observed, None))  # [series, horizon]
    after = np.where(np.isnan(values[of_series]), before, values[of_series])
    if NO_LABEL in column.labels:  # as in the data, a row that names no event says that there is none
        after[np.isnan(after) & grid.filled[of_series]] = labels.index(NO_LABEL)
    return with_values(column, after, history, labels)


def with_values(column: Column, after: np.ndarray, history: History, labels: tuple[str, ...] | None = None) -> Column:
    """The column with `after`, [series, horizon], as its values over the horizon."""
    after, labels = np.ascontiguousarray(after, np.float32), labels or column.labels
    if np.array_equal(after, column.dense(slice(history.observed, None)), equal_nan=True):
        return column

    # Series that still agree keep sharing a row, so an event stays one row and does not become one for each series.
    signatures = np.column_stack([column.row, after.view(np.int32)])
    _, example, row = np.unique(signatures, axis=0, return_index=True, return_inverse=True)
    slot = column.slot[: history.observed]
    past = column.values[column.row[example], : slot.max() + 1]
    slot = np.concatenate([slot, past.shape[1] + np.arange(history.horizon)])
    with_sale = None if column.with_sale is None else column.with_sale[column.row[example], : past.shape[1]]
    values = np.hstack([past, after[example]])
    return replace(column, values=values, row=row.ravel(), slot=slot, labels=labels, with_sale=with_sale)
