"""The SQL that reads a table's Parquet or text files."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping
from pathlib import PurePosixPath

import pyarrow as pa

from gnban_rdl.data.sources.sql import literal, quoted
from gnban_rdl.data.sources.text import MAX_LINE_BYTES, Layout

PLAIN_INTEGER = r"0|-?[1-9][0-9]{0,17}"
EMPTY_PARTITION = "__HIVE_DEFAULT_PARTITION__"
BUFFER_BYTES = 8 * MAX_LINE_BYTES  # each passes through Python: larger ones cost memory, and smaller ones time
MARK = "\ufeff"


def parquet_scan(addresses: list[str], columns: str) -> str:
    files = ", ".join(map(literal, addresses))
    return f"select {columns} from read_parquet([{files}], union_by_name = true, {_partitions(addresses)})"


def text_scan(layouts: Mapping[str, Layout], names: Collection[str], is_raw: bool) -> str:
    """Every column is text: guessing types from a sample misreads what comes after it.

    A raw table keeps repeated headers, because a filter misleads the planner of the joins in a task's SQL.
    """
    alike = defaultdict(list)
    for address, layout in layouts.items():
        alike[layout].append(address)
    return " union all by name ".join(
        f"({_read_csv(addresses, layout)} where {'true' if is_raw else _is_no_header(layout, names)})"
        for layout, addresses in alike.items()
    )


def on_own_clocks(schema: pa.Schema) -> str:
    """SQL for all the columns. DuckDB forgets a timestamp's own zone, so it becomes that zone's clock time."""
    clocks = []
    for field in schema:
        if pa.types.is_timestamp(field.type) and (zone := field.type.tz):
            column, is_offset = quoted(field.name), zone[0] in "+-"
            shift = f" + interval {literal(zone.removeprefix('+') + ':00')}" if is_offset else ""
            clocks.append(f"timezone({literal('UTC' if is_offset else zone)}, {column}){shift} as {column}")
    return f"* replace ({', '.join(clocks)})" if clocks else "*"


def _read_csv(addresses: list[str], layout: Layout) -> str:
    columns = ", ".join(f"{literal(column)}: 'varchar'" for column in layout.columns)
    return f"""from read_csv([{", ".join(map(literal, addresses))}], auto_detect = false, header = true,
        {_partitions(addresses)}, skip = {layout.skip}, delim = {literal(layout.delimiter)}, escape = '"',
        buffer_size = {BUFFER_BYTES}, max_line_size = {MAX_LINE_BYTES}, columns = {{{columns}}})"""


def _is_no_header(layout: Layout, names: Collection[str]) -> str:
    """Where exports were appended to each other, the header comes again, perhaps after a byte-order mark."""
    titled = [(column, title) for column, title in zip(layout.columns, layout.header, strict=True) if title]
    titled.sort(key=lambda pair: pair[0].casefold() not in names)  # those are read anyway, so they cost least
    is_header = " and ".join(
        f"{quoted(column)} in ({', '.join(map(literal, _spellings(title, title == layout.header[0])))})"
        for column, title in titled[:2]
    )
    return f"({is_header}) is not true"


def _spellings(title: str, is_first: bool) -> tuple[str, ...]:
    return (title, MARK + title, MARK + quoted(title)) if is_first else (title,)


def _partitions(addresses: Iterable[str]) -> str:
    """The options that make columns of folders such as store=7. Their values are text unless all are plain integers."""
    values = defaultdict(set)
    for folder in {folder for address in addresses for folder in PurePosixPath(address).parent.parts if "=" in folder}:
        key, _, value = folder.partition("=")
        values[key].add(value)
    if not values:
        return "hive_partitioning = false"
    integers = {key: all(re.fullmatch(f"{PLAIN_INTEGER}|{EMPTY_PARTITION}", v) for v in values[key]) for key in values}
    types = ", ".join(f"{literal(key)}: {'bigint' if integers[key] else 'varchar'}" for key in sorted(values))
    return f"hive_partitioning = true, hive_types = {{{types}}}"
