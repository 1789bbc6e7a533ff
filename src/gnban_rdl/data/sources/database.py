"""A task's files, frames and SQL as tables in an embedded DuckDB."""

import re
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import duckdb
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from gnban_rdl.data.sources.files import csv_layout, locate, refuse_twins, unpacked
from gnban_rdl.data.sources.readonly import REFUSAL, ROOT, TaskFiles
from gnban_rdl.data.spec import File, TaskSpec
from gnban_rdl.errors import GnbanError

DUCKDB_SUFFIXES = (".duckdb", ".ddb", ".db")


def quoted(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'


def literal(text: object) -> str:
    return "'" + str(text).replace("'", "''") + "'"


def task_files(spec: TaskSpec, folder: Path, frames: Mapping[str, Any]) -> dict[str, Path]:
    """The file behind each table that has one. An optional file that is absent is left out."""
    paths = {}
    for name, entry in {**spec.sources, **spec.tables}.items():
        if entry.file and name not in frames:
            if path := locate(folder, entry.file):
                paths[name] = path.absolute()
            elif not entry.if_absent:
                raise GnbanError(f"There is no file {entry.file} in {folder}.")
    return paths


def duckdb_tables(path: Path) -> list[str]:
    try:
        with duckdb.connect(path, read_only=True) as connection:
            return [name for (name,) in connection.execute("show tables").fetchall()]
    except duckdb.Error as error:
        raise GnbanError(_one_line(str(error), {"": path})) from error


class Database:
    """Every column of a CSV file is text here: guessing types from a sample misreads what comes after it."""

    def __init__(self, scratch: Path, timezone: str | None) -> None:
        self.scratch, self.timezone = scratch, timezone
        self.files = TaskFiles()
        self.connection = duckdb.connect(config={"temp_directory": "", "autoinstall_known_extensions": False})
        self.connection.register_filesystem(self.files)
        self.connection.execute("set enable_progress_bar = false; set enable_external_file_cache = false")
        self.delimiters: dict[str, str] = {}  # of the tables that are CSV files
        self.typed: set[str] = set()  # tables whose columns came with types

    def add_frame(self, name: str, frame: Any) -> None:
        table = _arrow(name, frame)
        refuse_twins(table.column_names, f"Table {name!r}")
        self.connection.from_arrow(table).project(self._local(table.schema)).create_view(name)
        self.typed.add(name)

    def add_file(self, name: str, path: Path, entry: File) -> None:
        path = unpacked(path, self.scratch)
        address = literal(self.files.offer(path))
        if path.suffix.lower() in (".parquet", ".pq"):
            try:
                columns = self._local(pq.read_schema(path))
            except (pa.ArrowException, OSError) as error:
                raise GnbanError(f"{path} is cut off or is not a Parquet file.") from error
            source = f"(select {columns} from read_parquet({address}, hive_partitioning = false))"
            self.typed.add(name)
        elif path.suffix.lower() in DUCKDB_SUFFIXES:
            self.connection.execute(f"attach if not exists {address} as {quoted(str(path))} (read_only)")
            source = f"{quoted(str(path))}.{'.'.join(map(quoted, (entry.table or name).split('.')))}"
            self.typed.add(name)
        else:
            layout = csv_layout(path)
            self.delimiters[name] = layout.delimiter
            columns = ", ".join(f"{literal(column)}: 'varchar'" for column in layout.columns)
            source = f"""read_csv({address}, auto_detect = false, hive_partitioning = false, header = true,
                skip = {layout.skip}, delim = {literal(layout.delimiter)}, escape = '"', columns = {{{columns}}})"""
        self.connection.execute(f"create view {quoted(name)} as from {source}")

    def add_empty(self, name: str, columns: list[str]) -> None:
        self.connection.execute(f"create table {quoted(name)} ({', '.join(f'{quoted(c)} text' for c in columns)})")

    def seal(self) -> None:
        """From here on, SQL can read the task's files and nothing else, and can write nothing."""
        self.connection.execute(f"set timezone = {literal(self.timezone or 'UTC')}")
        self.connection.execute(f"set allowed_directories = ['{ROOT}']; set python_enable_replacements = false")
        self.connection.execute("set enable_external_access = false; set disabled_filesystems = 'LocalFileSystem'")

    def table(self, name: str) -> duckdb.DuckDBPyRelation:
        try:
            return self.connection.sql(f"from {quoted(name)}")
        except duckdb.CatalogException as error:
            raise GnbanError(f"Table {name!r} has no file and no frame, and the task's SQL makes none.") from error

    def is_text(self, name: str) -> bool:
        """Whether the table's text may stand for other types, because it came from a CSV file."""
        return bool(self.delimiters) and name not in self.typed

    def _local(self, schema: pa.Schema) -> str:
        """SQL for all the columns. DuckDB forgets a timestamp's own zone, so it becomes that zone's clock time."""
        clocks = []
        for field in schema:
            if pa.types.is_timestamp(field.type) and (zone := field.type.tz) and not self.timezone:
                column, is_offset = quoted(field.name), zone[0] in "+-"
                shift = f" + interval {literal(zone.removeprefix('+') + ':00')}" if is_offset else ""
                clocks.append(f"timezone({literal('UTC' if is_offset else zone)}, {column}){shift} as {column}")
        return f"* replace ({', '.join(clocks)})" if clocks else "*"


@contextmanager
def connect(spec: TaskSpec, paths: Mapping[str, Path], frames: Mapping[str, Any]) -> Iterator[Database]:
    """The task's tables. DuckDB reads lazily, so this also words the errors of queries made inside it."""
    entries = {**spec.sources, **spec.tables}
    if strangers := frames.keys() - entries.keys():
        raise GnbanError(f"The task has no table {min(strangers)!r}: its tables are {', '.join(entries)}.")
    with tempfile.TemporaryDirectory(prefix="gnban-") as scratch:
        database = Database(Path(scratch), spec.timezone)
        try:
            for name, entry in entries.items():
                if name in frames:
                    database.add_frame(name, frames[name])
                elif name in paths:
                    database.add_file(name, paths[name], entry)
                elif entry.if_absent:
                    database.add_empty(name, entry.if_absent)
            database.seal()
            if spec.sql:
                database.connection.execute(spec.sql).fetchall()
            yield database
        except (duckdb.Error, pa.ArrowException, OSError) as error:
            raise GnbanError(_one_line(str(error), paths)) from error
        finally:
            database.connection.close()


def _arrow(name: str, frame: Any) -> pa.Table:
    if not isinstance(frame, pd.DataFrame):
        if not hasattr(frame, "__arrow_c_stream__"):
            raise GnbanError(f"Table {name!r} is a {type(frame).__name__}, not a pandas or Polars data frame.")
        return pa.table(frame)
    frame = frame.reset_index([level for level in frame.index.names if level and level not in frame.columns] or [])
    return pa.table([_arrow_column(values) for _, values in frame.items()], [str(column) for column in frame])


def _arrow_column(values: pd.Series) -> pa.Array:
    if isinstance(values.dtype, pd.PeriodDtype):
        values = values.dt.to_timestamp()
    elif isinstance(values.dtype, pd.CategoricalDtype):
        values = values.astype(object)
    try:
        array = pa.array(values, from_pandas=True)
        if not (values.dtype == object and pa.types.is_timestamp(array.type)):  # each may have a zone of its own
            return array
    except (pa.ArrowException, OverflowError):  # objects of mixed types
        pass
    return pa.array(values.astype("string"))


def _one_line(message: str, paths: Mapping[str, Path]) -> str:
    """DuckDB's errors run over many lines, and suggest options that are not the user's to set."""
    message = re.sub(rf"{ROOT}\d+/", "", message)
    named = re.search(r"^\s*file = (.*)$|GZIP stream: (.*)$", message, re.MULTILINE)
    file = Path(named[1] or named[2]).name if named else "One of " + ", ".join(path.name for path in paths.values())
    line = re.search(r"Error on Line: (\d+)", message)
    where = f"{file}, line {line[1]}," if line else file
    if width := re.search(r"Expected Number of Columns: (\d+) Found: (\d+)", message):
        cause = (
            "is it cut off, or not a row?"
            if int(width[2]) < int(width[1])
            else "does a value hold an unquoted separator?"
        )
        return f"{where} has {width[2]} of the header's {width[1]} fields: {cause}"
    causes = {
        "GZIP|gzip|Failed to read": "is cut off or damaged: fetch it again",
        "unterminated quote": "has a quote that is not closed, so the file may be cut off",
        "Invalid unicode": "is not UTF-8 text: save it as CSV in UTF-8",
        "invalid state": "mixes kinds of line end: save it again with one kind",
    }
    for pattern, cause in causes.items():
        if re.search(pattern, message):
            return f"{where} {cause}."
    if column := re.search(
        r'(?:Referenced column|Column|column named) "(.+?)"(?: not found| does not exist|$)', message
    ):
        return f"The task's SQL needs a column {column[1]!r}, which its tables lack."
    if "disabled by configuration" in message or REFUSAL in message:
        return "The task's SQL may write no file, and may read only the task's tables: list its files under `sources`."
    return f"Cannot read the task's tables: {message.strip().splitlines()[0]}"
