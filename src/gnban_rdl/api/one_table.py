"""One table as a task."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TypeAlias

import pandas as pd
from duckdb import DuckDBPyRelation

from gnban_rdl.api.registry import Source
from gnban_rdl.data.sources.database import connect
from gnban_rdl.data.sources.files import task_files
from gnban_rdl.data.sources.sql import quoted
from gnban_rdl.data.spec import table_spec
from gnban_rdl.errors import GnbanError

Table: TypeAlias = str | Path | pd.DataFrame  # a Polars frame does as well

USUAL_NAMES = {"id": "unique_id", "time": "ds", "target": "y"}  # as in Nixtla's libraries and Prophet


def open_table(table: Any, **keys: Any) -> Source:
    """Columns with the usual names need not be named, and one series needs no id."""
    keys = {name: value for name, value in keys.items() if value is not None}
    if "horizon" not in keys:
        raise GnbanError("A table needs a horizon: say how many steps to forecast, as in --horizon 28.")
    if unnamed := [role for role in USUAL_NAMES if role not in keys]:
        columns = columns_of(table, keys)
        keys |= {role: USUAL_NAMES[role] for role in unnamed if USUAL_NAMES[role] in columns}
        for role, what in (("time", "holds the dates"), ("target", "to forecast")):
            if role not in keys:
                raise GnbanError(f"Say with --{role} which column {what}: the columns are {', '.join(columns)}.")
    source = _table_source(table, **{"id": [], **keys})
    if "id" not in keys:
        _refuse_several_series(source)
    return source


def columns_of(table: Table, keys: Mapping[str, Any] | None = None) -> list[str]:
    """`keys` are what is known of the table, which may tell a workbook's sheets apart."""
    known: dict[str, Any] = {**USUAL_NAMES, "id": [], "horizon": 1, "table_name": None}
    known |= {key: value for key, value in (keys or {}).items() if key in (*USUAL_NAMES, "table_name")}
    with _sales(_table_source(table, **known), limit=1) as rows:
        return [column.strip() for column in rows.columns]


def _refuse_several_series(source: Source) -> None:
    """Without this, a forgotten id would give one forecast of the total."""
    spec = source.spec
    with _sales(source) as rows:
        named = {name.strip().casefold(): name for name in rows.columns}
        time, _ = (named.pop(name.casefold(), None) for name in (spec.time, spec.target))
        for name in named.values() if time else ():
            each_date = rows.aggregate(f"count(distinct {quoted(name)}) as n", quoted(str(time)))
            if each_date.filter("n > 1").limit(1).fetchall():
                raise GnbanError(
                    f"Rows of one date differ in {name!r}, so this looks like several series. "
                    'Name their columns with --id, or sum them into one with --id "" (id=[] in Python).'
                )


@contextmanager
def _sales(source: Source, limit: int | None = None) -> Iterator[DuckDBPyRelation]:
    spec, frames = source.spec, source.frames or {}
    with connect(spec, task_files(spec, spec.folder or Path(), frames), frames, limit) as database:
        yield database.table(spec.sales)


def _table_source(table: Table, table_name: str | None = None, **keys: Any) -> Source:
    if isinstance(table, str | Path):
        return Source(table_spec(table, table=table_name, **keys))
    return Source(table_spec(None, **keys), frames={"sales": table})
