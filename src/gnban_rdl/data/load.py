"""From a task to its panel."""

import hashlib
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from pandas.api.types import is_float_dtype

from gnban_rdl.data import cache, meanings
from gnban_rdl.data.health.feeds import read_feeds, store_column
from gnban_rdl.data.health.rowless import without_gaps
from gnban_rdl.data.joins import join
from gnban_rdl.data.panel import Column, Panel
from gnban_rdl.data.parsing.rows import listed, read_rows
from gnban_rdl.data.sales import read_sales
from gnban_rdl.data.sources.database import Database, connect
from gnban_rdl.data.sources.files import task_files
from gnban_rdl.data.sources.relbench_folder import with_relbench_tables
from gnban_rdl.data.spec import TaskSpec
from gnban_rdl.errors import GnbanError


@dataclass(frozen=True)
class Draft:
    """A panel as it was read, before its health is judged."""

    spec: TaskSpec
    panel: Panel
    filled: np.ndarray  # [series, observed] the cells that had a row
    own: set[str]  # the sales table's columns
    seen: int  # the steps up to the origin

    def judged(self) -> Panel:
        spec, panel, filled = self.spec, self.panel, self.filled
        store = store_column(spec, panel.static[filled[:, : self.seen].any(1)])
        feeds = read_feeds(spec, panel.static[store] if store else None, panel.countries, panel.target, filled)
        return without_gaps(spec, replace(panel, store=store, feeds=feeds), filled, self.own, self.seen).judged()


def load_panel(
    spec: TaskSpec,
    data: Path | None = None,
    frames: Mapping[str, Any] | None = None,
    origin: pd.Timestamp | None = None,
) -> Panel:
    """Read a task's tables from the folder `data`, or from pandas or Polars `frames` that stand in for them by name.

    The panel holds every step. `origin` only bounds the rows that roles, kinds and static values come from.
    """
    folder, frames = Path(data or spec.folder or "."), frames or {}
    origin = None if origin is None else pd.Timestamp(origin).tz_localize(None)
    spec = with_relbench_tables(spec, folder)
    paths = task_files(spec, folder, frames)

    def prepare() -> Panel:
        with connect(spec, paths, frames) as database:
            panel = read_draft(spec, database, origin).judged()
        return replace(panel, fingerprint=fingerprint(panel))

    return prepare() if frames else cache.prepared(spec, paths, origin, prepare, pin_roles)


def pin_roles(spec: TaskSpec, panel: Panel) -> TaskSpec:
    """The task with all that was inferred written down, so that newer data is read as this data was."""
    spec = _without(spec, [name for name in spec.optional if name not in (column.name for column in panel.columns)])
    static = [name for name in panel.static if name not in spec.id]
    kinds = {name: "numerical" if is_float_dtype(panel.static[name]) else "categorical" for name in static}
    kinds |= {column.name: column.kind for column in panel.columns}
    pinned: dict[str, Any] = {
        kind: [name for name in kinds if kinds[name] == kind and name not in spec.text]
        for kind in ("numerical", "categorical", "multicategorical")
    }
    static += [spec.ends] if spec.ends else []
    pinned["past"] = [column.name for column in panel.columns if not column.known]
    return spec.model_copy(update={**pinned, "static": static, "step": panel.step})


def read_draft(spec: TaskSpec, database: Database, origin: pd.Timestamp | None = None) -> Draft:
    spec = with_names_checked(spec, database)
    read = partial(read_rows, database, spec, spec.sales)
    sales = read_sales(spec, read(), origin, partial(read, distinct=True))
    columns, timeline, own = sales.columns, sales.timeline, set(sales.columns.timed)
    for name, table in spec.tables.items():
        if name != spec.sales:
            rows = read_rows(database, spec, name)
            join(columns, timeline, table, rows)
            columns.findings += rows.findings
    if spec.out_of_stock:
        if spec.out_of_stock not in columns.timed:
            raise GnbanError(f"`out_of_stock` names {spec.out_of_stock!r}, which is not a column of a dated table.")
        _hide_stock_outs(sales.target, columns.timed.pop(spec.out_of_stock), columns.notes)

    reaches = [int((column.slot >= 0).sum()) for column in columns.timed.values() if column.known]
    steps = max([timeline.observed, *reaches])
    timed = tuple(replace(column, slot=column.slot[:steps]) for column in columns.timed.values())
    ends, countries = meanings.pop_ends(columns), meanings.countries(columns)
    panel = Panel(
        sales.keys,
        columns.static,
        timeline.clock.step,
        timeline.dates[:steps],
        sales.target,
        timed,
        dict(spec.text),
        tuple(columns.notes),
        price=meanings.price(columns),
        signs=meanings.signs(columns),
        countries=countries,
        ends=ends,
        open=meanings.opening_flag(columns),
        findings=tuple(columns.findings),
    )
    return Draft(spec, panel, sales.grid.filled[:, : timeline.observed], own, timeline.origin + 1)


def with_names_checked(spec: TaskSpec, database: Database) -> TaskSpec:
    """The task without the optional columns that the data lacks. A misspelt one is refused before any long read."""
    tables = {name: database.table(name).columns for name in spec.tables}
    titles = [title for name, own in tables.items() for column in own for title in (column, f"{name}.{column}")]
    present = {title.strip().casefold() for title in titles}
    spec = _without(spec, [name for name in spec.optional if name.casefold() not in present])
    for name in spec.columns():
        if name.casefold() not in present:
            columns = dict.fromkeys(titles[::2])
            raise GnbanError(f"There is no column {name!r} in {listed(tables)}: the columns are {listed(columns, 30)}.")
    return spec


def _without(spec: TaskSpec, absent: list[str]) -> TaskSpec:
    return spec.model_copy(update={"known": [name for name in spec.known if name not in absent]})


def _hide_stock_outs(target: np.ndarray, flags: Column, notes: list[str]) -> None:
    marked = flags.dense(slice(target.shape[1])) > 0
    target[marked] = np.nan
    notes.append(
        f"{np.count_nonzero(marked):,} targets are marked by {flags.name} as out of stock, and count as unknown."
    )


def fingerprint(panel: Panel) -> str:
    """A hash of what was read, which no order of rows and no format of file changes."""
    digest = hashlib.sha256(f"{panel.step} {panel.step.written(panel.dates[0])} {panel.target.shape}".encode())
    digest.update(panel.static.to_json(orient="split", index=False).encode())
    digest.update(panel.target.data)
    for column in panel.columns:
        digest.update(repr((column.name, column.kind, column.known, column.labels)).encode())
        for array in (column.values, column.row, column.slot):
            digest.update(array.data)
    return digest.hexdigest()[:16]
