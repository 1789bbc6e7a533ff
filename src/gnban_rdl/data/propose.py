"""A first task file for some files, guessed from their columns' names and first rows."""

import os
import re
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import yaml

from gnban_rdl.data.clock import own_step
from gnban_rdl.data.parsing.rows import Rows, listed, read_rows
from gnban_rdl.data.parsing.values import AmbiguousDates, as_days, as_numbers, as_text, is_blank
from gnban_rdl.data.sources.database import DUCKDB_SUFFIXES, connect, duckdb_tables, task_files
from gnban_rdl.data.spec import TaskSpec, table_spec
from gnban_rdl.errors import GnbanError

SAMPLE_ROWS = 200_000
HORIZONS = {"day": 28, "week": 13, "month": 6}
DATA_FILE = r"\.(csv|tsv|parquet|pq|duckdb|ddb)(\.gz|\.7z|\.zip)?$"

TARGETS = [r"unit(?!.?(price|cost))|qty|quantity|demand|sold|^y$|target", "sales|volume", "revenue|turnover|amount"]
ENTITY = r"store|shop|item|product|sku|article|dept|location|outlet|series|nbr$|(^|_)id$"
RECEIPT = r"basket|receipt|invoice|(order|transaction|ticket|line|customer|household|user).?(id|no|n[a-z]*r)$"
PLANNED = r"(?<!fuel_)(?<!oil_)price|promo|discount|holiday|event|open|snap|display|mailer"

Entries = dict[str, dict[str, Any]]
Times = dict[str, tuple[str, str | None]]


def propose(files: Iterable[str | Path]) -> str:
    """The text of a commented task file. `files` may name folders too."""
    folder, entries = _entries(files)
    # Only enough of a task to open the files with.
    spec = table_spec(None, "(id)", "(time)", "(target)", 1, tables=entries, sales=min(entries), decimal=".")
    with connect(spec, task_files(spec, folder, {}), {}) as database:
        tables = {name: read_rows(database, spec, name, SAMPLE_ROWS) for name in entries}
    times = {name: found for name, rows in tables.items() if (found := _time(rows, spec))}
    name, target, numbers = _sales(tables, times, spec)
    sales, (time, step) = tables.pop(name), times[name]

    rest = [column for column in sales.columns if column not in (time, target)]
    row_numbers = [column for column in _named(rest, ENTITY) if not sales.columns[column].duplicated().any()]
    ignore = list(dict.fromkeys(_named(rest, RECEIPT) + row_numbers))
    rest = [column for column in rest if column not in ignore]
    ids = _ids(sales, rest, numbers)
    planned = _named([column for column in rest if column not in ids], PLANNED)
    has_zeros = (as_numbers(sales.columns[target].categories, spec, target) == 0).any()
    past = [] if has_zeros else _named(planned, "promo|discount")
    attributes = {column.casefold(): sales.columns[column] for column in rest if column not in planned}
    joins, dated = _joins(tables, entries, times, ids, attributes)
    known = [column for column in dict.fromkeys(planned + _named(dated, PLANNED)) if column not in past]

    lines = [
        "# A proposal: correct it, then try it with `gnban check`.",
        _line("id", ids, "the columns that tell one series from another"),
        _line("time", time),
        _line("target", target, "the column to forecast"),
        _line("horizon", HORIZONS[step or "day"], f"in {step or 'step'}s"),
        *([] if step else ['# date_format: "%d/%m/%Y"  # the dates are ambiguous: set this, or "%m/%d/%Y"']),
        "",
        _line("folder", str(folder), "where the files are; without this line, beside the task file"),
        _line("sales", name, "the table that holds the target"),
        "tables:",
        *(f"  {line}" for line in (_line(name, entries[name]), *joins)),
        "",
        "# A column that is constant within a series is static. Others are past-only, unless listed as known.",
        _line("known", known, "you must be able to give these for the whole horizon"),
        *([_line("past", past, "only on rows with a sale, so knowing it would give sales away")] if past else []),
        _line("ignore", ignore),
        _line("categorical", [], "numbers that are really codes"),
        _line("missing", "zero", "a date without a row had no sale; or: unknown"),
        "# step: week  # sums the rows to days, weeks or months",
    ]
    return "\n".join(lines) + "\n"


def _sales(tables: dict[str, Rows], times: Times, spec: TaskSpec) -> tuple[str, str, list[str]]:
    """The likeliest table of sales, its target and its columns of numbers."""
    numbers = {
        name: [column for column in tables[name].columns if column != time and _is_number(tables[name], column, spec)]
        for name, (time, _) in times.items()
    }
    if not (candidates := [name for name in numbers if numbers[name]]):
        raise GnbanError(f"None of {listed(tables)} has a column of dates beside a column of numbers to forecast.")
    name = max(candidates, key=lambda name: (bool(_named(numbers[name], "|".join(TARGETS))), len(tables[name])))
    amounts = [column for column in numbers[name] if not _named([column], ENTITY)]
    guesses = [column for words in (*TARGETS, "") for column in _named(amounts, words)]
    return name, (guesses or numbers[name][::-1])[0], numbers[name]


def _ids(sales: Rows, columns: list[str], numbers: list[str]) -> list[str]:
    """The columns that look like ids, less those that the others imply, as an item implies its department."""
    labels = [column for column in columns if column not in numbers and not _named([column], PLANNED)]
    ids = _named(columns, ENTITY) or labels or columns[:1]
    if not ids:
        raise GnbanError(f"Table {sales.table!r} has no column that could be an id: add one, even for a single series.")
    series = pd.DataFrame({column: sales.columns[column].codes for column in ids}).drop_duplicates()
    # The first rows may be of one store, or of one item a store, so these stay.
    doubtful = [column for column in ids if series[column].nunique() > 1 and not _named([column], "^(store|shop)")]
    for column in sorted(doubtful, key=lambda column: (series[column].nunique(), -doubtful.index(column))):
        others = [other for other in ids if other != column]
        if others and not series.duplicated(others).any():
            ids = others
    return ids


def _joins(
    tables: dict[str, Rows], entries: Entries, times: Times, ids: list[str], attributes: dict[str, pd.Categorical]
) -> tuple[list[str], list[str]]:
    """A line for each of the other tables, and the columns of those that are dated."""

    def overlaps(name: str, column: pd.Categorical) -> bool:
        theirs = attributes.get(name.casefold())
        return theirs is not None and as_text(column.categories).isin(as_text(theirs.categories)).any()

    def repeats(rows: Rows, names: list[str]) -> bool:
        return not names or bool(pd.DataFrame({name: rows.columns[name].codes for name in names}).duplicated().any())

    def id_columns(name: str) -> list[str]:
        return [column for column in tables[name].columns if column.casefold() in map(str.casefold, ids)]

    lines, dated = [], []
    # Tables with a row for each item or store come first, because others may join through them.
    for name in sorted(tables, key=lambda name: (repeats(tables[name], id_columns(name)), name in times, name)):
        rows = tables[name]
        time = [times[name][0]] if name in times else []
        keys = id_columns(name) or [c for c, values in rows.columns.items() if c not in time and overlaps(c, values)]
        time = time if repeats(rows, keys) else []  # an opening date does not make a table of stores dated
        entry = entries[name] | {"keys": keys} | ({"time": time[0]} if time else {})
        if repeats(rows, keys + time):
            lines.append("# " + _line(name, entry, "no keys were found that tell its rows apart"))
            continue
        lines.append(_line(name, entry))
        if time:
            dated += [column for column in rows.columns if column not in keys + time]
        else:
            attributes = {column.casefold(): values for column, values in rows.columns.items()} | attributes
    return lines, dated


def _entries(files: Iterable[str | Path]) -> tuple[Path, Entries]:
    """The folder that the files share, and a task file's entry for each table in them."""
    paths = []
    for path in map(Path, files):
        if not path.exists():
            raise GnbanError(f"There is no file {path}.")
        paths += sorted(p for p in path.iterdir() if re.search(DATA_FILE, p.name)) if path.is_dir() else [path]
    if not paths:
        raise GnbanError("Give at least one CSV, Parquet or DuckDB file.")
    folder = Path(os.path.commonpath([path.resolve().parent for path in paths]))
    entries: Entries = {}
    for path in paths:
        file = {"file": path.resolve().relative_to(folder).as_posix()}
        inside = (
            {table: file | {"table": table} for table in duckdb_tables(path)} if path.suffix in DUCKDB_SUFFIXES else {}
        )
        for name, entry in (inside or {path.name.partition(".")[0]: file}).items():
            entries[f"{name}_{len(entries)}" if name in entries else name] = entry
    return folder, entries


def _named(columns: Iterable[str], pattern: str) -> list[str]:
    return [column for column in columns if re.search(pattern, column, re.IGNORECASE)]


def _is_number(rows: Rows, column: str, spec: TaskSpec) -> bool:
    values = rows.columns[column].categories
    numbers = as_numbers(values, spec, column)
    return bool(len(values)) and np.array_equal(np.isnan(numbers), is_blank(values))


def _time(rows: Rows, spec: TaskSpec) -> tuple[str, str | None] | None:
    """The table's first column of dates, and its step: None where the dates are ambiguous."""
    for column in dict.fromkeys([*_named(rows.columns, "date|time|day|week|month"), *rows.columns]):
        values = rows.columns[column].categories
        if len(values) and as_text(values[:20]).str.contains(r"\w[-/. ]\w+[-/., ]|^\d{8}$|^\d{4}-").all():
            try:
                return column, own_step(np.unique(as_days(values, spec, column)))
            except AmbiguousDates:
                return column, None
            except GnbanError:
                continue
    return None


def _line(key: str, value: Any, comment: str = "") -> str:
    text = yaml.safe_dump({key: value}, default_flow_style=True, allow_unicode=True, sort_keys=False, width=1 << 30)
    return " ".join(text.splitlines())[1:-1] + (f"  # {comment}" if comment else "")
