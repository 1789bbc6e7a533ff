"""Text files: their separator, their header, and a plain copy of those that DuckDB cannot read as they are."""

import csv
import gzip
import re
import zlib
from collections import Counter
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple

from gnban_rdl.data.parsing.totals import TOTAL
from gnban_rdl.data.sources.files import scratch_file
from gnban_rdl.errors import GnbanError

DELIMITERS = ",;\t|"
NO_DELIMITER = "\x1f"  # for a file of one column, whose commas are decimal marks
HEADER_SEARCH_LINES = 30
MAX_LINE_BYTES = 2_000_000
MAX_FILE_COLUMNS = 25_000
MAX_REWRITTEN_BYTES = 2 << 30
DECIMALS = r"\D?(?:\d+[{0}]\d\d?|0[{0}]\d+)"  # a number whose mark cannot be one that groups thousands
BINARY = r"[\x01-\x08]|(?:\w\0){3}"
COUNT_OF_ROWS = r"\(?\d+ (?:rows?|records?)\b"


@dataclass(frozen=True)
class Layout:
    """How a text file is laid out."""

    delimiter: str
    skip: int  # lines above the header's last
    header: tuple[str, ...]  # as it is written
    may_group: bool  # 1.250 may be more than a thousand

    @property
    def columns(self) -> list[str]:
        names = (re.sub(r"\s*\n\s*", " ", name.replace("\0", "")).strip() for name in self.header)
        return [name or f"(column {place})" for place, name in enumerate(names, 1)]


class Header(NamedTuple):
    """Where the header would be with one delimiter. The likeliest is the greatest."""

    is_named: bool  # it holds the names of the task's columns
    rows: int  # of the usual width
    width: int
    line: int
    delimiter: str


def layout_of(path: Path, names: Collection[str]) -> Layout:
    """The header is the first row with two of the task's `names`, or else the first that is full and of usual width."""
    with _opened(path, "rt", encoding="utf-8-sig") as file:
        lines = list(islice(iter(lambda: file.readline(MAX_LINE_BYTES), ""), HEADER_SEARCH_LINES))
    if max(map(len, lines), default=0) >= MAX_LINE_BYTES:
        raise GnbanError(f"{path.name} has a line longer than the limit of {MAX_LINE_BYTES:,} bytes.")
    if re.search(BINARY, "".join(lines[:2])):
        raise GnbanError(f"{path.name} is not text, a workbook, Parquet or a database: save it as one of those.")
    csv.field_size_limit(max(csv.field_size_limit(), MAX_LINE_BYTES * HEADER_SEARCH_LINES))
    splits = {delimiter: _rows(lines, delimiter) for delimiter in DELIMITERS}
    found = [header for delimiter, rows in splits.items() if (header := _header(rows, delimiter, names))]
    first = "".join(lines[:1]).strip().strip('"')
    if first and (not found or (first.casefold() in names and not max(found).is_named)):
        return Layout(NO_DELIMITER, 0, (first,), may_group=False)
    if not found:
        raise GnbanError(f"{path.name} has no header of two or more columns, separated by commas, semicolons or tabs.")
    *_, skip, delimiter = max(found)
    rows = splits[delimiter]
    if (width := len(rows[skip])) > MAX_FILE_COLUMNS:
        raise GnbanError(f"{path.name} has {width:,} columns, and the limit is {MAX_FILE_COLUMNS:,}.")
    cells = "\n".join({cell for row in rows.values() for cell in row})
    point, comma = (re.search(f"(?m)^{DECIMALS.format(mark)}$", cells) for mark in ".,")
    may_group = delimiter == ";" or (not point and (delimiter != "," or bool(comma)))
    is_underlined = set("".join(rows.get(skip + 1, ()))) == {"-"}  # as database consoles do
    layout = Layout(delimiter, skip + is_underlined, tuple(rows[skip]), may_group)
    refuse_twins(layout.columns, path.name)
    return layout


def rewritten(path: Path, scratch: Path, names: Collection[str]) -> Path | None:
    """A copy in UTF-8, with one kind of line end, in which the lines that are plainly not rows are empty.

    There is none of a file that is too large to hold in memory.
    """
    from bs4 import UnicodeDammit

    with _opened(path, "rb") as file:
        content = file.read(MAX_REWRITTEN_BYTES + 1)
    if len(content) > MAX_REWRITTEN_BYTES:
        return None
    text = UnicodeDammit(content, user_encodings=["utf-8", "windows-1252", "latin-1"]).unicode_markup or ""
    text = re.sub(r"\r+\n?", "\n", text.replace("\ufeff", "").rstrip("\x1a\0"))
    copy = scratch_file(scratch, path.name.removesuffix(".gz"))
    copy.write_bytes(text[: MAX_LINE_BYTES * HEADER_SEARCH_LINES].encode(errors="replace"))
    copy.write_bytes(_only_rows(text.split("\n"), layout_of(copy, names)).encode(errors="replace"))
    return copy


def refuse_twins(columns: list[str], where: str) -> None:
    for name, count in Counter(name.casefold() for name in columns).most_common(1):
        if count > 1:
            raise GnbanError(f"{where} has {count} columns called {name!r}: rename all but one.")


def _only_rows(lines: list[str], layout: Layout) -> str:
    """Any other line with too few fields stays, and is refused: it may be a row that was cut off."""
    titles, separators = set(lines[: layout.skip]), len(layout.header) - 1
    not_a_row = re.compile(rf'\s*$|"?(?:{TOTAL})\b|{COUNT_OF_ROWS}|#', re.IGNORECASE)
    for place, line in enumerate(lines):
        if line.count(layout.delimiter) < separators and (line in titles or not_a_row.match(line)):
            lines[place] = "" if line.count('"') % 2 == 0 else line
    # Notes stand below the table, after an empty line.
    end = len(lines)
    while end > layout.skip + 1 and layout.delimiter not in lines[end - 1]:
        end -= 1
    return "\n".join(lines[:end] if lines[end : end + 1] == [""] else lines) + "\n"


def _rows(lines: list[str], delimiter: str) -> dict[int, list[str]]:
    """Each row under the number of the line on which it starts."""
    reader, rows, start = csv.reader(lines, delimiter=delimiter), {}, 0
    for row in reader:
        rows[start], start = row, reader.line_num
    return rows


def _header(rows: dict[int, list[str]], delimiter: str, names: Collection[str]) -> Header | None:
    widths = Counter(len(row) for row in rows.values() if len(row) > 1)
    for width, count in widths.most_common(1):
        for line, row in rows.items():
            if sum(cell.strip().casefold() in names for cell in row) > 1:
                return Header(True, count, width, line, delimiter)
        for line, row in rows.items():
            if len(row) == width and sum(bool(cell.strip()) for cell in row) > max(1, width / 2):
                return Header(False, count, width, line, delimiter)
    return None


@contextmanager
def _opened(path: Path, mode: str, **options: Any) -> Iterator[Any]:
    try:
        with (gzip.open if path.suffix == ".gz" else open)(path, mode, **options) as file:
            yield file
    except (EOFError, gzip.BadGzipFile, zlib.error) as error:
        raise GnbanError(f"{path} is cut off or damaged: fetch it again.") from error
