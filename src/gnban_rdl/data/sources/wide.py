"""Tables with a column for each date, as spreadsheets hold them."""

import re

import duckdb
import pandas as pd

from gnban_rdl.data.parsing.dates import look_like_dates
from gnban_rdl.data.parsing.totals import TOTAL
from gnban_rdl.data.sources.sql import quoted
from gnban_rdl.data.spec import TaskSpec

SUMMARY = rf"\b(?:{TOTAL}|average|avg)\b|^(?:all|mean)$"  # kept, these columns would give later sales away


def as_rows(connection: duckdb.DuckDBPyConnection, spec: TaskSpec, name: str) -> duckdb.DuckDBPyRelation:
    """The table with a row for each cell under a date, if it has such columns and none for its time and its values.

    The cells of the sales are the target. Those of another table are the task's column that has the table's name.
    """
    relation = connection.sql(f"from {quoted(name)}")
    table = spec.tables.get(name)
    time, value = (table and table.time) or spec.time, spec.target if name == spec.sales else name
    present = {column.strip().casefold() for column in relation.columns}
    if not table or value not in spec.columns() or present & {time.casefold(), value.casefold()}:
        return relation
    is_date = look_like_dates(pd.Index(relation.columns), spec)
    if not is_date.any():
        return relation

    dated = {
        column: kind for column, kind, found in zip(relation.columns, relation.types, is_date, strict=True) if found
    }
    others = [
        quoted(column)
        for column in relation.columns
        if column not in dated and not re.search(SUMMARY, column, re.IGNORECASE)
    ]
    cast = "::text" if any(kind.id == "varchar" for kind in dated.values()) else "::double"
    columns = ", ".join([*others, *(f"{quoted(column)}{cast} as {quoted(column)}" for column in dated)])
    cells = f"{quoted(value)} for {quoted(time)} in ({', '.join(map(quoted, dated))})"
    return connection.sql(f"from (select {columns} from {quoted(name)}) unpivot ({cells})")
