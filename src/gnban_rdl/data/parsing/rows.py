"""A table's rows in compact form: each column as small codes into its distinct values.

Text is then parsed once for each distinct value, and a type is judged on all of a column, not on a sample.
"""

import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from itertools import pairwise
from typing import Any
from unicodedata import normalize

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from gnban_rdl.data.findings import Finding
from gnban_rdl.data.panel import LABEL_SEPARATOR
from gnban_rdl.data.parsing.totals import without_totals
from gnban_rdl.data.parsing.values import refuse_rounded_ids
from gnban_rdl.data.sources.database import Database
from gnban_rdl.data.sources.sql import quoted
from gnban_rdl.data.spec import Table, TaskSpec
from gnban_rdl.data.step import Step
from gnban_rdl.errors import GnbanError

BATCH_ROWS = 1 << 20
WIDE_BATCH_ROWS = 1 << 11
MAX_COLUMNS = 200
LONGEST_LISTED = 80  # characters of a name in a message


@dataclass
class Rows:
    table: str
    columns: dict[str, pd.Categorical]
    from_text: bool = False  # it came from CSV, where numbers are text too
    may_group: bool = False  # 1.250 may be more than a thousand
    runs: list[np.ndarray] = field(default_factory=list)  # each row's targets, where the target is a list
    findings: list[Finding] = field(default_factory=list)  # what was put right while reading

    def __len__(self) -> int:
        return len(next(iter(self.columns.values())))

    def where(self, column: str) -> str:
        return f"Column {column!r} of {self.table}"

    def pop(self, name: str) -> pd.Categorical:
        if name not in self.columns:
            raise GnbanError(f"Table {self.table!r} has no column {name!r}: it has {listed(self.columns)}.")
        return self.columns.pop(name)

    def require(self, names: Iterable[str]) -> None:
        for name in names:
            self.columns[name] = self.pop(name)


def listed(names: Iterable[object], most: int = 12) -> str:
    texts = [" ".join(str(name).split())[:LONGEST_LISTED] for name in names]
    return ", ".join(texts[:most]) + (f" and {len(texts) - most:,} more" if len(texts) > most else "")


def lookup(column: pd.Categorical, values: Any, missing: Any) -> np.ndarray:
    """For each row, the entry of `values` that belongs to its distinct value."""
    values = np.asarray(values)
    return np.append(values, np.array([missing], values.dtype))[column.codes]


def recoded(column: pd.Categorical, values: pd.Series) -> pd.Categorical:
    """The column with `values` in place of its distinct values: sorted, and merged where they are now equal."""
    codes, distinct = pd.factorize(values, sort=True)
    return pd.Categorical.from_codes(lookup(column, _narrow(codes, len(distinct)), -1), distinct, validate=False)


def read_rows(database: Database, spec: TaskSpec, name: str, limit: int | None = None, distinct: bool = False) -> Rows:
    """Stream a table out of DuckDB. Its columns take the task's spelling, and it loses empty rows and totals.

    With `distinct`, rows that are the same in every column, the ignored ones too, are read once.
    """
    rows = database.reading(lambda: _streamed(database, spec, name, limit, distinct))
    if not rows.runs:
        used = np.zeros(len(rows), bool)
        for values in rows.columns.values():
            used |= values.codes >= 0
        if not used.all():
            rows.columns = {title: values[used] for title, values in rows.columns.items()}
        rows.columns, rows.findings = without_totals(rows.columns, spec, name)
    for key in (*spec.id, *(spec.tables.get(name, Table()).keys or ())):
        if key in rows.columns:
            refuse_rounded_ids(rows.columns[key].categories, rows.where(key))
    return rows


def _streamed(database: Database, spec: TaskSpec, name: str, limit: int | None, distinct: bool) -> Rows:
    relation, table = database.table(name), spec.tables.get(name, Table())
    relation = relation.distinct() if distinct else relation
    spelling = {column.casefold(): column for column in (*(table.keys or ()), table.time or "", *spec.columns())}
    ignored = {column.casefold() for column in spec.ignore}
    selected, wide = {}, False
    for column, kind in zip(relation.columns, relation.types, strict=True):
        if not ignored & {column.casefold(), f"{name}.{column}".casefold()}:
            title = spelling.get(column.strip().casefold(), column)
            is_run = title == spec.target and name == spec.sales and kind.id in ("list", "array")
            selected[title] = f"{quoted(column)}::float[]" if is_run else _plain(quoted(column), kind, spec)
            wide |= is_run
    if not 0 < len(selected) <= MAX_COLUMNS:
        raise GnbanError(f"Table {name!r} has {len(selected):,} columns to read, and the limit is 1 to {MAX_COLUMNS}.")

    query = relation.project(", ".join(f"{value} as c{place}" for place, value in enumerate(selected.values())))
    query = query.limit(limit) if limit else query
    rows = Rows(name, {}, database.is_text(name), database.may_group(name))
    parts: dict[str, list[tuple[np.ndarray, pa.Array]]] = {title: [] for title in selected}
    for batch in query.to_arrow_reader(WIDE_BATCH_ROWS if wide else BATCH_ROWS):
        for title, values in zip(selected, batch.columns, strict=True):
            if pa.types.is_list(values.type):
                ends = np.cumsum(pc.list_value_length(values).fill_null(0).to_numpy())
                cells = values.flatten().to_numpy(zero_copy_only=False)
                rows.runs += [cells[start:end] for start, end in pairwise([0, *ends.tolist()])]
                values = pa.nulls(len(values), pa.float32())
            coded = values.dictionary_encode()
            codes = _narrow(
                (coded.indices.fill_null(-1) if coded.null_count else coded.indices).to_numpy(), len(coded.dictionary)
            )
            parts[title].append((codes, coded.dictionary))
    rows.columns = {title: _merged(parts.pop(title), rows.from_text) for title in selected}
    return rows


def _plain(column: str, datatype: Any, spec: TaskSpec) -> str:
    """SQL for the column as a number, a flag, a date or text."""
    kind = datatype.id
    if kind.startswith("timestamp"):  # the connection's time zone decides the day and the hour
        return f"date_trunc('hour', {column}::timestamp)" if spec.step == Step.HOUR else f"{column}::date"
    if kind in ("list", "array"):
        return f"array_to_string(list_sort({column}::text[]), '{LABEL_SEPARATOR}')"
    if kind == "decimal" and dict(datatype.children)["scale"]:  # whole ones may be ids too long for a float
        return f"{column}::double"
    is_plain = kind in ("boolean", "date", "float", "double") or re.fullmatch(
        "u?(tinyint|smallint|integer|bigint)", kind
    )
    return column if is_plain else f"{column}::text"


def _narrow(codes: np.ndarray, distinct: int) -> np.ndarray:
    return codes.astype(np.min_scalar_type(-distinct - 2))


def _merged(parts: list[tuple[np.ndarray, pa.Array]], trim: bool) -> pd.Categorical:
    """Join batches that were coded one by one."""
    if not parts:
        return pd.Categorical([])
    values = pa.concat_arrays([dictionary for _, dictionary in parts])
    if pa.types.is_string(values.type):
        values = _trimmed(values) if trim else values
        values = pc.if_else(pc.equal(values, ""), None, values)
    merged, distinct = pd.factorize(values.to_pandas(date_as_object=False))
    tables = np.split(_narrow(merged, len(distinct)), np.cumsum([len(dictionary) for _, dictionary in parts])[:-1])
    codes = [np.append(table, table.dtype.type(-1)).take(part) for table, (part, _) in zip(tables, parts, strict=True)]
    return pd.Categorical.from_codes(np.concatenate(codes), distinct, validate=False)


def _trimmed(texts: pa.Array) -> pa.Array:
    """Without the padding around them, and with one spelling of each accented letter."""
    texts = pc.utf8_trim_whitespace(pc.utf8_trim(texts, "\0"))
    if pc.all(pc.string_is_ascii(texts)).as_py():
        return texts
    return pa.array([normalize("NFC", text) for text in texts.to_pylist()], pa.string())
