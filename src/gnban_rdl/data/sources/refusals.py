"""What DuckDB says when it cannot read something, in one line that names the cause."""

import re
from collections.abc import Iterable
from pathlib import Path

from gnban_rdl.data.parsing.totals import TOTAL
from gnban_rdl.data.sources.readonly import REFUSAL, ROOT
from gnban_rdl.data.sources.text import MAX_LINE_BYTES

MENDABLE = rf"Invalid unicode|invalid state|unterminated quote|Found: [12]\b|Original Line: \W*(?i:{TOTAL})\b"


def may_be_mended(message: str) -> bool:
    """Whether the cause may be a text file's encoding, its line ends, or a line that is not a row."""
    return bool(re.search(MENDABLE, message))


def one_line(message: str, paths: Iterable[Path]) -> str:
    """DuckDB's errors run over many lines, and suggest options that are not the user's to set."""
    message = re.sub(rf"{ROOT}\d+/", "", message)
    named = re.search(r"^\s*file = (.*)$|GZIP stream: (.*)$", message, re.MULTILINE)
    file = Path(named[1] or named[2]).name if named else "One of " + ", ".join(path.name for path in paths)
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
        "Invalid unicode|codec can't decode": "is not UTF-8, and is too large to convert: save it as UTF-8",
        "invalid state": "has a quote in the middle of a value, or mixes kinds of line end",
        "Maximum line size": f"is longer than the limit of {MAX_LINE_BYTES:,} bytes",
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
