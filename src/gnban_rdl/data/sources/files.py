"""Finding a task's files, and telling their formats apart."""

import glob
import lzma
import re
import shutil
import struct
import tempfile
import zipfile
import zlib
from collections.abc import Collection
from pathlib import Path
from typing import Literal

import pyarrow as pa

from gnban_rdl.data.sources.address import is_url
from gnban_rdl.data.spec import TaskSpec
from gnban_rdl.errors import GnbanError

Format = Literal["text", "parquet", "workbook", "sqlite", "duckdb"]

SIGNATURES: dict[Format, bytes] = {"parquet": b"PAR1", "sqlite": b"SQLite format 3", "duckdb": b".{8}DUCK"}
SUFFIXES: dict[Format, tuple[str, ...]] = {
    "text": (".csv", ".tsv"),
    "parquet": (".parquet", ".pq"),
    "workbook": (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods"),
    "sqlite": (".sqlite", ".sqlite3"),
    "duckdb": (".duckdb", ".ddb", ".db"),
}
COMPRESSED = (".gz", ".7z", ".zip")
NOT_DATA = (".", "_", "~$")  # how the names of checksums, markers and Excel's locks start
WORKBOOK_SIGNATURES = (b"PK", b"\xd0\xcf")
HEAD_BYTES = 16
DAMAGE = (zipfile.BadZipFile, shutil.ReadError, lzma.LZMAError, zlib.error, struct.error, EOFError)


def task_files(spec: TaskSpec, folder: Path, frames: Collection[str]) -> dict[str, Path]:
    """The file, folder or glob behind each table that has one. An optional file that is absent is left out."""
    paths = {}
    for name, entry in {**spec.sources, **spec.tables}.items():
        if is_url(entry.file):
            raise GnbanError(f"The file of table {name!r} is a URL: a database belongs under `url`.")
        if entry.file and name not in frames:
            if path := locate(folder, entry.file):
                paths[name] = path.absolute()
            elif not entry.if_absent:
                raise GnbanError(f"There is no file {entry.file} in {folder}.")
    return paths


def locate(folder: Path, name: str) -> Path | None:
    """The file called `name`, a compressed copy of it, or else a folder or a glob that has files."""
    paths = (folder / f"{name}{suffix}" for suffix in ("", *COMPRESSED))
    return next(filter(Path.is_file, paths), folder / name if members(folder / name) else None)


def members(path: Path) -> dict[Path, Path]:
    """The files of a table, each with its place below the table's folder, which may name its partitions."""
    if path.is_file():
        return {path: Path(path.name)}
    root = next(filter(Path.is_dir, (path, *path.parents)))
    pattern = "**" if root == path else str(path.relative_to(root))
    if pattern == glob.escape(pattern):
        return {}
    if (root / "_delta_log").is_dir():
        raise GnbanError(f"{root} is a Delta table, whose folder also holds deleted rows: export it as Parquet.")
    places = [Path(place) for place in glob.glob(pattern, root_dir=root, recursive=True)]  # noqa: PTH207 follows links
    places += [inner.relative_to(root) for place in places if pattern != "**" for inner in (root / place).glob("**/*")]
    shown = [place for place in sorted(places) if not any(map(_is_hidden, place.parts))]
    return {root / place: place for place in shown if (root / place).is_file()}


def is_table(path: Path) -> bool:
    """Whether `path` is one table: a file, a glob, or a folder of Parquet files with the same columns."""
    files = members(path)
    if not files or not path.is_dir():
        return bool(files)
    are_parquet = all(format_of(file) == "parquet" for file in files)
    return are_parquet and len({frozenset(parquet_schema(file).names) for file in files}) == 1


def parquet_schema(path: Path) -> pa.Schema:
    import pyarrow.parquet as pq

    try:
        return pq.read_schema(path)
    except (pa.ArrowException, OSError) as error:
        raise GnbanError(f"{path} is cut off or is not a Parquet file.") from error


def format_of(path: Path) -> Format:
    """A file's first bytes decide, and its name only where they are damaged."""
    try:
        with path.open("rb") as file:
            head = file.read(HEAD_BYTES)
    except OSError as error:
        raise GnbanError(f"Cannot read {path}: {error.strerror}.") from error
    signed = (kind for kind, signature in SIGNATURES.items() if re.match(signature, head, re.DOTALL))
    named: Format = next((kind for kind, suffixes in SUFFIXES.items() if path.suffix.lower() in suffixes), "text")
    is_misnamed = named == "workbook" and not head.startswith(WORKBOOK_SIGNATURES)  # systems export text as .xls
    return next(signed, "text" if is_misnamed else named)


def scratch_file(scratch: Path, name: str) -> Path:
    """A new path that ends in `name`, so that messages still name the user's file."""
    return Path(tempfile.mkdtemp(dir=scratch), name)


def unpacked(path: Path, scratch: Path) -> Path:
    """The one file in a .7z or .zip archive, written under `scratch`. Any other file is returned as it is."""
    if path.suffix.lower() not in (".7z", ".zip"):
        return path
    import py7zr

    folder = Path(tempfile.mkdtemp(dir=scratch))
    try:
        if path.suffix.lower() == ".zip":
            shutil.unpack_archive(path, folder, "zip")
        else:
            with py7zr.SevenZipFile(path) as archive:
                archive.extractall(folder)
    except (py7zr.exceptions.ArchiveError, *DAMAGE) as error:
        raise GnbanError(f"{path} is cut off or damaged: fetch it again.") from error
    except (RuntimeError, py7zr.exceptions.PasswordRequired) as error:
        raise GnbanError(f"{path} needs a password or another program: unpack it first.") from error
    except OSError as error:
        raise GnbanError(f"Cannot unpack {path} into {scratch.parent}: {error.strerror}.") from error
    files = [file for file in folder.rglob("*") if file.is_file() and not file.name.startswith(".")]
    if len(files) != 1:
        raise GnbanError(f"{path} holds {len(files)} files, not one: unpack it and name the file that you mean.")
    return files[0]


def _is_hidden(name: str) -> bool:
    return name.startswith(NOT_DATA) and name != ".." and "=" not in name
