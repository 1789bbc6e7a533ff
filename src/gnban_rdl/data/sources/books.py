"""Workbooks and SQLite files. Any of their cells may have any type, so their tables are read as text files are."""

import csv
import sqlite3
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import closing, contextmanager
from itertools import chain
from pathlib import Path
from typing import Any

from gnban_rdl.data.sources.files import scratch_file
from gnban_rdl.data.sources.sql import quoted
from gnban_rdl.data.sources.text import HEADER_SEARCH_LINES
from gnban_rdl.errors import GnbanError

EXACT_IN_A_SPREADSHEET = 1e15  # it keeps 15 digits


def chosen(tables: Sequence[str], given: str | None, name: str, where: object) -> str:
    """Of the `tables` in a file, the `given` one. By default it is the one called `name`, or the only one."""
    for table in tables:
        if table.casefold() == (given or name).casefold():
            return table
    if len(tables) == 1 and not given:
        return tables[0]
    raise GnbanError(f"{where} has no table {given or name!r}: set `table` to one of its own ({', '.join(tables)}).")


def sheets(path: Path) -> dict[str, set[str]]:
    """The visible sheets that are not empty, each with the words in its first rows."""
    from python_calamine import SheetTypeEnum, SheetVisibleEnum

    with _workbook(path) as book:
        shown = [
            sheet.name
            for sheet in book.sheets_metadata
            if sheet.visible == SheetVisibleEnum.Visible and sheet.typ == SheetTypeEnum.WorkSheet
        ]
        heads = {
            name: book.get_sheet_by_name(name, load_merged_cells=False).to_python(nrows=HEADER_SEARCH_LINES)
            for name in shown
        }
    return {name: {_text(cell).casefold() for row in rows for cell in row} for name, rows in heads.items() if rows}


def sheet_as_text(path: Path, given: str | None, name: str, names: Collection[str], scratch: Path) -> Path:
    """A sheet that is not named is the only one, or the only one with all the `names` of the task's columns."""
    with _workbook(path) as book:
        titles = book.sheet_names
        if not given and len(titles) > 1 and name.casefold() not in map(str.casefold, titles):
            filled = sheets(path)
            titles = [title for title, words in filled.items() if names and words >= set(names)] or list(filled)
        sheet = book.get_sheet_by_name(
            chosen(titles, given, name, path), load_merged_cells=path.suffix.lower() != ".ods"
        )
        rows = sheet.to_python(skip_empty_area=False)
        for (top, left), (bottom, _) in sheet.merged_cell_ranges or ():
            for row in rows[top + 1 : bottom + 1]:  # an id that is merged down over its rows belongs to each
                row[left : left + 1] = rows[top][left : left + 1]
    return _as_csv(rows, scratch_file(scratch, path.name))


def sqlite_tables(path: Path) -> list[str]:
    with _sqlite(path) as connection:
        found = connection.execute("select name from sqlite_master where type in ('table', 'view') order by name")
        return [name for (name,) in found if not name.startswith("sqlite_")]


def sqlite_as_text(path: Path, given: str | None, name: str, scratch: Path, limit: int | None) -> Path:
    table = chosen(sqlite_tables(path), given, name, path)
    with _sqlite(path) as connection:
        rows = connection.execute(f"select * from {quoted(table)} limit ?", [limit or -1])
        return _as_csv(chain([[column for column, *_ in rows.description]], rows), scratch_file(scratch, path.name))


def _as_csv(rows: Iterable[Sequence[Any]], path: Path) -> Path:
    with path.open("w", encoding="utf-8", newline="") as file:
        csv.writer(file, lineterminator="\n").writerows(map(_text, row) for row in rows)
    return path


def _text(cell: Any) -> str:
    if isinstance(cell, float) and cell.is_integer():
        return f"{cell:.0f}" if abs(cell) < EXACT_IN_A_SPREADSHEET else f"{cell:.14E}"
    return "" if cell is None else str(cell).replace("\r", "").strip()


@contextmanager
def _workbook(path: Path) -> Iterator[Any]:
    from python_calamine import CalamineError, CalamineWorkbook

    try:
        with path.open("rb") as file:
            yield CalamineWorkbook.from_filelike(file)
    except CalamineError as error:
        raise GnbanError(f"{path} is cut off, damaged or locked by a password: save it again.") from error


@contextmanager
def _sqlite(path: Path) -> Iterator[sqlite3.Connection]:
    try:
        with closing(sqlite3.connect(f"{path.absolute().as_uri()}?mode=ro", uri=True)) as connection:
            yield connection
    except sqlite3.Error as error:
        raise GnbanError(f"Cannot read {path}: {' '.join(str(error).split())}.") from error
