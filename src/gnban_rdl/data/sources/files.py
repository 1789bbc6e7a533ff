"""Finding a task's files, and the header in a CSV file."""

import csv
import gzip
import lzma
import shutil
import tempfile
import zipfile
import zlib
from collections import Counter
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

from gnban_rdl.errors import GnbanError

DELIMITERS = ",;\t|"
HEADER_SEARCH_LINES = 30
MAX_LINE_BYTES = 2_000_000
MAX_FILE_COLUMNS = 25_000


@dataclass(frozen=True)
class Layout:
    """How a CSV file is laid out."""

    delimiter: str
    skip: int  # lines above the header
    columns: list[str]


def locate(folder: Path, name: str) -> Path | None:
    """The file called `name`, or a compressed copy of it."""
    paths = (folder / f"{name}{suffix}" for suffix in ("", ".gz", ".7z", ".zip"))
    return next((path for path in paths if path.is_file()), None)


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
    except (py7zr.exceptions.ArchiveError, zipfile.BadZipFile, shutil.ReadError, lzma.LZMAError, EOFError) as error:
        raise GnbanError(f"{path} is cut off or damaged: fetch it again.") from error
    except OSError as error:
        raise GnbanError(f"Cannot unpack {path} into {scratch.parent}: {error.strerror}.") from error
    files = [file for file in folder.rglob("*") if file.is_file() and not file.name.startswith(".")]
    if len(files) != 1:
        raise GnbanError(f"{path} holds {len(files)} files, not one: unpack it and name the file that you mean.")
    return files[0]


def csv_layout(path: Path) -> Layout:
    """The header is the first row that is as wide as the rows below it, and names most of its columns."""
    lines = _first_lines(path)
    splits = {delimiter: [next(csv.reader([line], delimiter=delimiter)) for line in lines] for delimiter in DELIMITERS}
    layouts = [(found, delimiter) for delimiter, rows in splits.items() if (found := _header(rows))]
    if not layouts:
        raise GnbanError(f"{path} has no header of two or more columns, separated by commas, semicolons or tabs.")
    (_, skip), delimiter = max(layouts)
    columns = [name.strip() or f"(column {place})" for place, name in enumerate(splits[delimiter][skip], 1)]
    if len(columns) > MAX_FILE_COLUMNS:
        raise GnbanError(f"{path} has {len(columns):,} columns, and the limit is {MAX_FILE_COLUMNS:,}.")
    refuse_twins(columns, str(path))
    return Layout(delimiter, skip, columns)


def refuse_twins(columns: list[str], where: str) -> None:
    for name, count in Counter(name.casefold() for name in columns).most_common(1):
        if count > 1:
            raise GnbanError(f"{where} has {count} columns called {name!r}: rename all but one.")


def _header(rows: list[list[str]]) -> tuple[tuple[int, int], int] | None:
    """How well the rows form a table, and the header's line."""
    widths = Counter(len(row) for row in rows if len(row) > 1)
    for width, count in widths.most_common(1):
        for line, row in enumerate(rows):
            named = sum(bool(cell.strip()) for cell in row)
            if len(row) == width and named > max(1, width / 2):
                return (count, width), line
    return None


def _first_lines(path: Path) -> list[str]:
    try:
        with (gzip.open if path.suffix == ".gz" else open)(path, "rt", encoding="utf-8-sig") as file:
            return list(islice(iter(lambda: file.readline(MAX_LINE_BYTES), ""), HEADER_SEARCH_LINES))
    except UnicodeDecodeError as error:
        raise GnbanError(f"{path} is not UTF-8 text: save it as CSV in UTF-8, or as Parquet.") from error
    except (EOFError, gzip.BadGzipFile, zlib.error) as error:
        raise GnbanError(f"{path} is cut off or damaged: fetch it again.") from error
    except (OSError, csv.Error) as error:
        raise GnbanError(f"Cannot read {path}: {error}.") from error
