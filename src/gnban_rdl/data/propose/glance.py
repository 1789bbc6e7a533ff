"""The first rows of each table, with dates wherever a calendar table or the names of its columns give them."""

from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from gnban_rdl.data.parsing.dates import look_like_dates
from gnban_rdl.data.parsing.rows import MAX_COLUMNS, Rows, read_rows
from gnban_rdl.data.propose.calendars import RAW, dating_sql, period_keys
from gnban_rdl.data.propose.entries import Entries
from gnban_rdl.data.propose.roles import ENTITY, THINGS, Time, named, time_of
from gnban_rdl.data.sources.database import Database, connect
from gnban_rdl.data.sources.files import task_files
from gnban_rdl.data.sources.sql import quoted
from gnban_rdl.data.spec import TaskSpec, table_spec

SAMPLE_ROWS = 200_000
TIME, TARGET = "date", "units"  # for a table with a column for each date, which names neither


@dataclass
class Glance:
    tables: dict[str, Rows]
    times: dict[str, Time]
    views: dict[str, str]  # the SQL of the tables that a calendar dates
    period_keys: list[str]  # the calendar's columns, each as table.column, that only name stretches of time
    series: dict[str, pd.DataFrame]  # the distinct ids of the views, whose first rows show too few


def glance(folder: Path, entries: Entries) -> Glance:
    spec = opening_spec(entries, {})
    with connect(spec, task_files(spec, folder, {}), {}, SAMPLE_ROWS) as database:
        columns = {name: database.table(name).columns for name in entries}
        wide = next((name for name in entries if look_like_dates(pd.Index(columns[name]), spec).sum() > 1), None)
        narrow = [name for name in entries if len(columns[name]) <= MAX_COLUMNS and name != wide]
        seen = Glance({name: read_rows(database, spec, name, SAMPLE_ROWS) for name in narrow}, {}, {}, [], {})
        seen.times = {name: time for name, rows in seen.tables.items() if (time := time_of(rows, spec))}
        _date_by_calendars(seen, columns, spec)
        seen.series = {name: _distinct(database, name, named(columns[name], ENTITY)) for name in seen.views}

    if rest := [name for name in entries if name in seen.views or name not in narrow]:
        spec = opening_spec(entries, seen.views, wide)
        with connect(spec, task_files(spec, folder, {}), {}, SAMPLE_ROWS) as database:
            seen.tables |= {name: read_rows(database, spec, name, SAMPLE_ROWS) for name in rest}
        seen.times |= {name: time for name in rest if (time := time_of(seen.tables[name], spec))}
    return seen


def opening_spec(entries: Entries, views: dict[str, str], wide: str | None = None) -> TaskSpec:
    """Only enough of a task to open the tables with."""
    tables = {name: {} if name in views else entry for name, entry in entries.items()}
    sources = {RAW + name: entries[name] for name in views}
    time, target = (TIME, TARGET) if wide else ("(time)", "(target)")
    sql, sales = "\n".join(views.values()), wide or min(entries)
    return table_spec(None, [], time, target, 1, decimal=".", tables=tables, sources=sources, sql=sql, sales=sales)


def _date_by_calendars(seen: Glance, columns: dict[str, list[str]], spec: TaskSpec) -> None:
    for calendar, time in seen.times.items():
        rows = seen.tables[calendar]
        keys = period_keys(rows, time.column, spec) if time.step and not named(rows.columns, THINGS) else []
        for key in keys:
            for name in columns.keys() - seen.times.keys() - seen.views.keys():
                if sql := dating_sql(name, columns[name], rows, time.column, key, TARGET):
                    seen.views[name] = sql
                    seen.period_keys.append(f"{calendar}.{key}")
    seen.views, seen.period_keys = dict(sorted(seen.views.items())), sorted(set(seen.period_keys))


def _distinct(database: Database, name: str, columns: list[str]) -> pd.DataFrame:
    if not columns:
        return pd.DataFrame()
    selected = ", ".join(map(quoted, columns))
    return database.reading(lambda: database.table(name).limit(SAMPLE_ROWS).project(selected).distinct().df())
