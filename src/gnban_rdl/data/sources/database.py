"""A task's files, frames, databases and SQL as tables in an embedded DuckDB."""

import tempfile
from collections.abc import Callable, Iterator, Mapping
from contextlib import closing, contextmanager
from pathlib import Path, PurePosixPath
from typing import Any, TypeVar

import duckdb
import pyarrow as pa

from gnban_rdl.data.sources.books import chosen
from gnban_rdl.data.sources.files import parquet_schema
from gnban_rdl.data.sources.frames import as_arrow
from gnban_rdl.data.sources.readonly import ROOT, TaskFiles
from gnban_rdl.data.sources.refusals import may_be_mended, one_line
from gnban_rdl.data.sources.scans import on_own_clocks, parquet_scan, text_scan
from gnban_rdl.data.sources.sql import literal, quoted
from gnban_rdl.data.sources.staging import Staged, staged
from gnban_rdl.data.sources.text import Layout, layout_of, refuse_twins, rewritten
from gnban_rdl.data.sources.wide import as_rows
from gnban_rdl.data.spec import TaskSpec
from gnban_rdl.errors import GnbanError

Result = TypeVar("Result")

ERRORS = (duckdb.Error, pa.ArrowException, OSError, UnicodeError)  # a stream raises DuckDB's as Arrow's
SETTINGS: dict[str, Any] = {
    "temp_directory": "",
    "autoinstall_known_extensions": False,
    "enable_external_file_cache": False,
}
ONLY_THE_TASKS_FILES = f"set allowed_directories = ['{ROOT}']; set enable_external_access = false"
SPILL_PAST = "2GB"  # which leaves the memory to the panel


class Database:
    """The tables of a task, as views that read their files only when they are asked for rows."""

    def __init__(self, spec: TaskSpec, tables: Mapping[str, Staged | pa.Table], scratch: Path) -> None:
        self.spec, self.tables, self.scratch = spec, tables, scratch
        self.names = {name.casefold() for name in spec.columns()}
        self.layouts: dict[str, list[Layout]] = {}  # of the tables that are text files
        self.mended: set[Path] = set()
        self.files = TaskFiles()
        self.opened: duckdb.DuckDBPyConnection | None = None

    def table(self, name: str) -> duckdb.DuckDBPyRelation:
        """The table, with a row for each date even where it was written with a column for each."""
        try:
            return as_rows(self.reading(self._connection), self.spec, name)
        except duckdb.CatalogException as error:
            if f"name {name} does" not in str(error):
                raise
            raise GnbanError(f"Table {name!r} has no file and no frame, and the task's SQL makes none.") from error

    def reading(self, read: Callable[[], Result]) -> Result:
        """What `read` returns. If DuckDB refuses a text file, that is rewritten plainly and `read` starts again."""
        while True:
            try:
                return read()
            except ERRORS as error:
                named = [path for address, path in self.files.paths.items() if address in str(error)]
                if not (may_be_mended(str(error)) and self._mend(named or list(self.files.paths.values()))):
                    raise
                self.close()

    def is_text(self, name: str) -> bool:
        """Whether the table's text may stand for other types, because it came from a text file."""
        return name in self.layouts or (bool(self.layouts) and name not in self.tables)

    def may_group(self, name: str) -> bool:
        return any(layout.may_group for layout in self.layouts.get(name, ()))

    def close(self) -> None:
        if self.opened:
            self.opened.close()
        self.opened = None

    def _connection(self) -> duckdb.DuckDBPyConnection:
        if self.opened:
            return self.opened
        self.files = TaskFiles()
        self.opened = connection = duckdb.connect(config=SETTINGS)
        connection.register_filesystem(self.files)
        connection.execute("set enable_progress_bar = false; set python_enable_replacements = false")
        connection.execute(f"set timezone = {literal(self.spec.timezone or 'UTC')}")
        for name, entry in (self.spec.sources | self.spec.tables).items():
            table = self.tables.get(name)
            if isinstance(table, Staged):
                scan = self._scan(connection, name, table, entry.table)
                connection.execute(f"create view {quoted(name)} as {scan}")
            elif table is not None:
                connection.from_arrow(table).project(self._columns(table.schema)).create_view(name)
            elif entry.if_absent:
                columns = ", ".join(f"{quoted(column)} text" for column in entry.if_absent)
                connection.execute(f"create table {quoted(name)} ({columns})")
        if self.spec.sql:  # it could write wherever DuckDB can spill, so it gets no disk at all
            connection.execute(f"{ONLY_THE_TASKS_FILES}; set disabled_filesystems = 'LocalFileSystem'")
            connection.execute(self.spec.sql).fetchall()
        else:
            spill = f"set temp_directory = {literal(self.scratch / 'spill')}; set memory_limit = '{SPILL_PAST}'"
            connection.execute(f"{spill}; {ONLY_THE_TASKS_FILES}")
        return connection

    def _scan(self, connection: duckdb.DuckDBPyConnection, name: str, table: Staged, inner: str | None) -> str:
        if table.format == "text":
            layouts = {place: self._layout(table, place) for place in table.files}
            self.layouts[name] = list(layouts.values())
            offered = {self._offer(table, place): layout for place, layout in layouts.items()}
            return text_scan(offered, self.names, is_raw=name in self.spec.sources)
        addresses, first = [self._offer(table, place) for place in table.files], next(iter(table.files.values()))
        if table.format == "parquet":
            return parquet_scan(addresses, self._columns(parquet_schema(first)))
        tables = duckdb_tables(first)  # this also refuses a file that another program is writing
        connection.execute(f"attach if not exists {literal(addresses[0])} as {quoted(str(first))} (read_only)")
        parts = inner.split(".") if inner else [chosen(tables, None, name, first)]
        return f"from {'.'.join(map(quoted, [str(first), *parts]))}"

    def _offer(self, table: Staged, place: str) -> str:
        path = table.files[place]
        return self.files.offer(path, str(PurePosixPath(place).with_name(path.name)))

    def _layout(self, table: Staged, place: str) -> Layout:
        try:
            return layout_of(table.files[place], self.names)
        except UnicodeDecodeError:
            self._mend([table.files[place]])
            return layout_of(table.files[place], self.names)

    def _mend(self, paths: list[Path]) -> bool:
        """Put plain copies in the place of those text files that have none yet, and say whether there were any."""
        before, wanted = len(self.mended), set(paths) - self.mended
        for table in self.tables.values():
            if isinstance(table, Staged) and table.format == "text":
                for place, path in table.files.items():
                    if path in wanted and (copy := rewritten(path, self.scratch, self.names)):
                        table.files[place] = copy
                        self.mended.add(copy)
        return len(self.mended) > before

    def _columns(self, schema: pa.Schema) -> str:
        return "*" if self.spec.timezone else on_own_clocks(schema)


@contextmanager
def connect(
    spec: TaskSpec, paths: Mapping[str, Path], frames: Mapping[str, Any], limit: int | None = None
) -> Iterator[Database]:
    """The task's tables, of which no more than `limit` rows are wanted.

    DuckDB reads lazily, so this also words the errors of queries made inside it.
    """
    entries = spec.sources | spec.tables
    if strangers := frames.keys() - entries.keys():
        raise GnbanError(f"The task has no table {min(strangers)!r}: its tables are {', '.join(entries)}.")
    tables: dict[str, Staged | pa.Table] = {}
    try:
        with tempfile.TemporaryDirectory(prefix="gnban-") as scratch:
            for name, entry in entries.items():
                if name in frames:
                    tables[name] = table = as_arrow(name, frames[name])
                    refuse_twins(table.column_names, f"Table {name!r}")
                elif name in paths or entry.url:
                    tables[name] = staged(spec, name, paths.get(name), Path(scratch), limit)
            with closing(Database(spec, tables, Path(scratch))) as database:
                yield database
    except ERRORS as error:
        raise GnbanError(one_line(str(error), paths.values())) from error


def duckdb_tables(path: Path) -> list[str]:
    try:
        with duckdb.connect(config=SETTINGS) as connection:
            connection.execute(f"attach {literal(path)} as file (read_only); use file")
            return [name for (name,) in connection.execute("show tables").fetchall()]
    except duckdb.Error as error:
        raise GnbanError(one_line(str(error), [path])) from error
