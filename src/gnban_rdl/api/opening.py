"""From what a caller passes as a task and its data to a `Source`."""

from collections.abc import Container, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any, TypeAlias

import pandas as pd

from gnban_rdl.api.one_table import Table, open_table
from gnban_rdl.api.registry import Source, is_named, open_task
from gnban_rdl.data.sources.address import is_url
from gnban_rdl.data.sources.confine import TASK_SUFFIXES, confined, relocated
from gnban_rdl.data.sources.download import holds
from gnban_rdl.data.sources.files import COMPRESSED, SUFFIXES, is_table
from gnban_rdl.data.spec import TaskSpec, validated
from gnban_rdl.errors import GnbanError

Task: TypeAlias = Table | TaskSpec | Mapping[str, Any]
Data: TypeAlias = Table | Mapping[str, pd.DataFrame] | None

TABLE_SUFFIXES = {*COMPRESSED, *(suffix for suffixes in SUFFIXES.values() for suffix in suffixes)}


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
