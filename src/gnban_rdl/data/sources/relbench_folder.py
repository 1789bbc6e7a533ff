"""RelBench tables as a task's tables, joined by their foreign keys."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import pandas as pd
import yaml

from gnban_rdl.data.panel import Panel
from gnban_rdl.data.parsing.rows import listed
from gnban_rdl.data.sources.files import parquet_schema
from gnban_rdl.data.spec import Table, TaskSpec
from gnban_rdl.errors import GnbanError

KNOWN_AT = "known_at"  # an export's tables are timed by when a row may be used; its `date` says when it applies


class Keys(NamedTuple):
    """What RelBench declares about a table."""

    columns: Sequence[str]
    pkey: str | None
    time: str | None
    fkeys: dict[str, str]  # column: the table that it refers to


def with_relbench_tables(spec: TaskSpec, folder: Path) -> TaskSpec:
    """The task with the tables of its RelBench folder written out."""
    if not spec.relbench:
        return spec
    path = folder / spec.relbench / "manifest.yaml"
    files, schema = {}, {}
    try:
        for name, entry in yaml.safe_load(path.read_bytes())["tables"].items():
            files[name] = f"{spec.relbench}/db/{name}.parquet"
            columns = parquet_schema(folder / files[name]).names
            schema[name] = Keys(columns, entry.get("pkey"), entry.get("time_col"), dict(entry.get("fkeys") or {}))
    except (OSError, yaml.YAMLError, KeyError, TypeError, AttributeError, ValueError) as error:
        raise GnbanError(f"{path.parent} is not a whole RelBench folder: {' '.join(str(error).split())}") from error
    if spec.sales not in schema | spec.tables:
        raise GnbanError(f"Set `sales` to the table that holds the target: {path} has {listed(schema)}.")
    spec = linked(spec, schema)
    tables = {name: t.model_copy(update={"file": t.file or files.get(name)}) for name, t in spec.tables.items()}
    sources = {name: Table(file=file) for name, file in files.items() if name not in tables and spec.sql}
    return spec.model_copy(update={"tables": tables, "sources": sources | spec.sources, "relbench": None})


def folder_origin(spec: TaskSpec, folder: Path, panel: Panel) -> pd.Timestamp | None:
    """The last step that is over at a RelBench folder's `test_timestamp`, if it has one and sales after it."""
    if not spec.relbench:
        return None
    instant = yaml.safe_load((folder / spec.relbench / "manifest.yaml").read_bytes()).get("test_timestamp")
    path = folder / spec.relbench / "db" / f"{spec.sales}.parquet"
    if not instant or not path.exists() or spec.time not in parquet_schema(path).names:
        return None
    instant = pd.Timestamp(instant).tz_localize(None)
    times = pd.to_datetime(pd.read_parquet(path, columns=[spec.time])[spec.time]).dt.tz_localize(None)
    position = last_step_over(panel.dates, times, instant)
    return panel.dates[position] if position is not None and 0 <= position < panel.observed - 1 else None


def last_step_over(dates: pd.DatetimeIndex, times: pd.Series, instant: pd.Timestamp) -> int | None:
    """The place in `dates` of the last step with no row after `instant`. None if none of the rows' `times` is later."""
    if not (later := times > instant).any():
        return None
    # Rows timed at noon belong to the labels of a test at midnight, and so does their day.
    begun, unfinished = dates.searchsorted([instant, times[later].min()], side="right") - 1
    return int(min(begun, unfinished - 1))


def linked(spec: TaskSpec, schema: dict[str, Keys]) -> TaskSpec:
    """The task with every table that describes its series or its days. What the task says about a table wins."""
    entities = _entities(spec, schema)
    days = {
        name: keys.time or spec.time
        for name, keys in schema.items()
        if name not in (spec.sales, *entities) and not keys.fkeys and (keys.time or spec.time in keys.columns)
    }
    tables = {spec.sales: Table()} | {
        name: Table(keys={schema[name].pkey or key: key}) for name, key in entities.items()
    }
    for name, keys in schema.items():
        links = {key: to for key, to in keys.fkeys.items() if to not in days}
        time = "date" if keys.time == KNOWN_AT else days.get(name, keys.time)
        if name not in tables and time and all(to in entities for to in links.values()):
            tables[name] = Table(keys={key: entities[to] for key, to in links.items()}, time=time)
    for name, own in spec.tables.items():
        tables[name] = tables.get(name, own).model_copy(update=own.model_dump(exclude_defaults=True))

    # Row numbers, and keys and times that join nothing, would otherwise be read as measurements.
    ignore = [
        f"{name}.{column}"
        for name, table in tables.items()
        if name in schema
        for column in (schema[name].pkey, schema[name].time, *schema[name].fkeys)
        if column and column not in (table.time, *(table.keys or ()))
        if not (name == spec.sales and column in spec.columns())
        if not (name in entities and column in schema[name].fkeys)
    ]
    return spec.model_copy(update={"tables": tables, "ignore": list(dict.fromkeys([*spec.ignore, *ignore]))})


def _entities(spec: TaskSpec, schema: dict[str, Keys]) -> dict[str, str]:
    """The tables that the ids and static columns refer to, directly or not, each with the column that does."""
    found: dict[str, str] = {}
    queue = [spec.sales] if spec.sales in schema else []
    for name in queue:
        for key, parent in schema[name].fkeys.items():
            describes_series = name != spec.sales or key in (*spec.id, *spec.static)
            if describes_series and parent in schema and parent not in queue:
                found[parent] = key
                queue.append(parent)
    return found
