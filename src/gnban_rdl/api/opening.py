"""From what a caller passes as a task and its data to a `Source`."""

from collections.abc import Container, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any, TypeAlias

import pandas as pd

from gnban_rdl.api.registry import Source, is_named, open_task
from gnban_rdl.data.sources.address import is_url
from gnban_rdl.data.sources.confine import TASK_SUFFIXES, confined, relocated
from gnban_rdl.data.sources.database import connect
from gnban_rdl.data.sources.download import holds
from gnban_rdl.data.sources.files import COMPRESSED, SUFFIXES, is_table, task_files
from gnban_rdl.data.spec import TaskSpec, table_spec, validated
from gnban_rdl.errors import GnbanError

Table: TypeAlias = str | Path | pd.DataFrame  # a Polars frame does as well
Task: TypeAlias = Table | TaskSpec | Mapping[str, Any]
Data: TypeAlias = Table | Mapping[str, pd.DataFrame] | None

TABLE_SUFFIXES = {*COMPRESSED, *(suffix for suffixes in SUFFIXES.values() for suffix in suffixes)}
USUAL_NAMES = {"id": "unique_id", "time": "ds", "target": "y"}  # as in Nixtla's libraries and Prophet


def open_source(task: Task, data: Data = None, **keys: Any) -> Source:
    """`task` is a task, or one table. `keys` are those of a task file: they describe the table, or change the task.

    `data` is the folder of the task's files, or a file or frame for its sales table, or frames by table name.
    """
    keys = {name: value for name, value in keys.items() if value is not None}
    if not is_task(task, keys):
        if data is not None:
            raise GnbanError("The table is the data, so there is no other `data` to give.")
        return open_table(task, **keys)
    if isinstance(task, Mapping):
        tables = dict.fromkeys(data if isinstance(data, Mapping) else [task.get("sales", "sales")])
        task, keys = validated({"tables": tables, "folder": Path.cwd(), **task, **keys}, "The task"), {}
    source = _with_data(task, data)
    return replace(source, spec=validated(source.spec.model_dump() | keys, "The task")) if keys else source


def open_stored(spec: TaskSpec, data: Data, **keys: Any) -> Source:
    """The task of a saved model, which may come from anyone, so it reads only what `data` holds."""
    return open_source(*confined(spec, data), **keys)


def open_table(table: Any, /, **keys: Any) -> Source:
    """One table as a task. Columns with the usual names need not be named, and one series needs no id."""
    keys = {name: value for name, value in keys.items() if value is not None}
    if "horizon" not in keys:
        raise GnbanError("A table needs a horizon: say how many steps to forecast, as in --horizon 28.")
    if unnamed := [role for role in USUAL_NAMES if role not in keys]:
        columns = columns_of(table, keys.get("table"))
        keys |= {role: USUAL_NAMES[role] for role in unnamed if USUAL_NAMES[role] in columns}
        for role, what in (("time", "holds the dates"), ("target", "to forecast")):
            if role not in keys:
                raise GnbanError(f"Say with --{role} which column {what}: the columns are {', '.join(columns)}.")
    return _table_source(table, **{"id": [], **keys})


def columns_of(table: Table, name: str | None = None) -> list[str]:
    source = _table_source(table, id="id", time="time", target="target", horizon=1, table=name)
    spec, frames = source.spec, source.frames or {}
    with connect(spec, task_files(spec, spec.folder or Path(), frames), frames, limit=1) as database:
        return [column.strip() for column in database.table(spec.sales).columns]


def _table_source(table: Table, /, **keys: Any) -> Source:
    if isinstance(table, str | Path):
        return Source(table_spec(table, **keys))
    return Source(table_spec(None, **keys), frames={"sales": table})


def is_task(task: Any, keys: Container[str] = ("horizon", "target")) -> bool:
    """Whether `task` is a task and not a table. Where its name does not tell, it is a table if `keys` describe one."""
    if not isinstance(task, str | Path):
        return isinstance(task, TaskSpec | Mapping)
    suffix = Path(task).suffix.lower()
    if suffix in TASK_SUFFIXES or is_named(task):
        return True
    described = "horizon" in keys and bool(suffix or "target" in keys or Path(task).exists())
    return not (suffix in TABLE_SUFFIXES or is_url(task) or described)


def _with_data(task: Any, data: Data) -> Source:
    if not isinstance(data, str | Path):
        return open_task(task, frames=data)
    path = Path(data).absolute()
    source = open_task(task, path if path.is_dir() else path.parent)
    spec, rest = relocated(source.spec, data)
    if rest is None:  # `data` was a database's URL or a task file
        return Source(spec)
    one_table = len(spec.tables) == 1 and not spec.sql
    if path.is_dir() and ((holds(path, spec) and spec.files()) or not (one_table and is_table(path))):
        return source
    if not is_table(path):
        raise GnbanError(f"There is no file or folder {data}.")
    if not one_table:
        raise GnbanError(f"The task {spec.name} reads several tables, so its data is a folder, not the file {data}.")
    tables = {spec.sales: spec.tables[spec.sales].model_copy(update={"file": path.name, "url": None})}
    return Source(spec.model_copy(update={"tables": tables}), path.parent)
