"""Each table as local files of a format that DuckDB reads: text, Parquet or its own."""

from dataclasses import dataclass
from pathlib import Path

from gnban_rdl.data.sources.books import sheet_as_text, sqlite_as_text
from gnban_rdl.data.sources.files import Format, format_of, members, unpacked
from gnban_rdl.data.sources.postgres import table_as_parquet
from gnban_rdl.data.spec import TaskSpec
from gnban_rdl.errors import GnbanError


@dataclass
class Staged:
    format: Format
    files: dict[str, Path]  # under their places in the table's folder


def staged(spec: TaskSpec, name: str, path: Path | None, scratch: Path, limit: int | None) -> Staged:
    """The table at `path`, or without one in its database. What is copied to `scratch` may stop at `limit` rows."""
    entry = (spec.sources | spec.tables)[name]
    if path is None:
        return Staged("parquet", {name: table_as_parquet(str(entry.url), entry.table or name, scratch, limit)})
    needed = {column.casefold() for column in (*spec.id, spec.time, spec.target) if name == spec.sales}
    files: dict[Format, dict[str, Path]] = {}
    for file, place in members(path).items():
        file = unpacked(file, scratch)
        kind = format_of(file)
        if kind == "workbook":
            kind, file = "text", sheet_as_text(file, entry.table, name, needed, scratch)
        elif kind == "sqlite":
            kind, file = "text", sqlite_as_text(file, entry.table, name, scratch, limit)
        files.setdefault(kind, {})[place.as_posix()] = file
    if len(files) != 1 or len(files.get("duckdb", ())) > 1:
        examples = ", ".join(place for own in files.values() for place in list(own)[:2])
        raise GnbanError(f"{path} holds files that cannot be one table ({examples}): pick some, as in *.parquet.")
    return Staged(*files.popitem())
