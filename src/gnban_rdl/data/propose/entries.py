"""The tables in the files, folders and databases that `gnban init` is given."""

import os
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from gnban_rdl.data.sources.address import SQLITE, checked, is_url
from gnban_rdl.data.sources.books import sheets, sqlite_tables
from gnban_rdl.data.sources.database import duckdb_tables
from gnban_rdl.data.sources.files import COMPRESSED, NOT_DATA, SUFFIXES, format_of, is_table, members
from gnban_rdl.data.sources.postgres import server_tables
from gnban_rdl.errors import GnbanError

Entries = dict[str, dict[str, Any]]  # each table as a task file gives it

DATA_SUFFIXES = tuple(suffix + packed for own in SUFFIXES.values() for suffix in own for packed in ("", *COMPRESSED))


def entries_of(sources: Iterable[str | Path]) -> tuple[Path, Entries]:
    """The folder that the files share, and an entry for each table."""
    urls, paths = [], []
    for source in sources:
        try:
            source = checked(str(source)).removeprefix(SQLITE) if is_url(source) else source
        except ValueError as error:
            raise GnbanError(f"The tables cannot be opened: {error}.") from None
        if is_url(source):
            urls.append(str(source))
        else:
            paths += _tables_at(Path(os.path.abspath(source)))  # noqa: PTH100 a link keeps its own name
    folder = Path(os.path.commonpath([path.parent for path in paths] or [Path.cwd()]))
    found = [(table, {"url": url, "table": table}) for url in urls for table in server_tables(url)]
    found += [named for path in paths for named in _inside(path, path.relative_to(folder).as_posix())]
    if not found:
        raise GnbanError("Give at least one CSV or Parquet file, workbook or database that holds a table.")
    entries: Entries = {}
    for name, entry in found:
        entries[f"{name}_{len(entries)}" if name.casefold() in map(str.casefold, entries) else name] = entry
    return folder, entries


def _tables_at(path: Path) -> list[Path]:
    if not path.exists() and not members(path):
        raise GnbanError(f"There is no file {path}.")
    if is_table(path):
        return [path]
    inner = [inner for inner in sorted(path.iterdir()) if not inner.name.startswith(NOT_DATA)]
    return [each for each in inner if (each.is_dir() or each.name.lower().endswith(DATA_SUFFIXES)) and is_table(each)]


def _inside(path: Path, file: str) -> Iterator[tuple[str, dict[str, str]]]:
    listings: dict[str, Any] = {"duckdb": duckdb_tables, "sqlite": sqlite_tables, "workbook": sheets}
    if path.is_file() and (listing := listings.get(format_of(path))):
        yield from ((table, {"file": file, "table": table}) for table in listing(path))
    else:
        yield path.name.partition(".")[0].partition("*")[0].rstrip("-_") or path.parent.name, {"file": file}
