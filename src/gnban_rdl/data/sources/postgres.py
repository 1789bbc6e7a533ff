"""Tables of a PostgreSQL server, read through ADBC in a read-only transaction.

The driver itself takes the password from PGPASSWORD or ~/.pgpass, so no code here ever holds it.
"""

import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from gnban_rdl.data.sources.files import scratch_file
from gnban_rdl.data.sources.sql import quoted
from gnban_rdl.errors import GnbanError

CONNECT_SECONDS = 10
# The type in which a column is fetched. All that is not listed comes as text.
FETCHED_AS = {
    r"boolean|smallint|integer|bigint|real|double precision|date|timestamp.*|text\[\]": "",
    r"numeric\((\d|1[0-8]),0\)": "::bigint",
    r"numeric\(\d+,0\)": "::text",  # ids too long for any number
    r"numeric.*(?<!\])|money": "::numeric::float8",
    r"(smallint|integer|bigint|real|double precision|numeric.*)\[\]": "::float8[]",
    r".*\[\]": "::text[]",
}
TABLES = """select table_name::text from information_schema.tables
    where table_schema = any(current_schemas(false)) order by 1"""
COLUMNS = """select attrelid::regclass::text, attname::text, format_type(atttypid, atttypmod) from pg_attribute
    where attrelid = to_regclass($1) and attnum > 0 and not attisdropped order by attnum"""


def server_tables(url: str) -> list[str]:
    with _cursor(url) as cursor:
        cursor.execute(TABLES)
        return [name for (name,) in cursor.fetchall()]


def table_as_parquet(url: str, table: str, scratch: Path, limit: int | None) -> Path:
    """A copy of a table or a view, streamed to `scratch`. Its name may start with a schema's."""
    import pyarrow.parquet as pq

    with _cursor(url) as cursor:
        for spelling in (table, table.lower()):
            cursor.execute(COLUMNS, [".".join(map(quoted, spelling.split(".", 1)))])
            if columns := cursor.fetchall():
                break
        else:
            raise GnbanError(f"{url} has no table {table!r}: set `table` to one of {', '.join(server_tables(url))}.")
        selected = ", ".join(f"{quoted(name)}{_cast(kind)} as {quoted(name)}" for _, name, kind in columns)
        cursor.execute(f"select {selected} from {columns[0][0]} limit {limit or 'all'}")
        batches, path = cursor.fetch_record_batch(), scratch_file(scratch, "table.parquet")
        with pq.ParquetWriter(path, batches.schema) as writer:
            for batch in batches:
                writer.write_batch(batch)
    return path


def _cast(kind: str) -> str:
    return next((cast for pattern, cast in FETCHED_AS.items() if re.fullmatch(pattern, kind)), "::text")


@contextmanager
def _cursor(url: str) -> Iterator[Any]:
    try:
        from adbc_driver_postgresql import dbapi
    except ImportError:
        raise GnbanError('Reading from PostgreSQL needs the extra `postgres`: pip install ".[postgres]".') from None

    has_limit = "connect_timeout" in url or "PGCONNECT_TIMEOUT" in os.environ
    limit = "" if has_limit else f"{'&' if '?' in url else '?'}connect_timeout={CONNECT_SECONDS}"
    try:
        with dbapi.connect(url + limit) as connection, connection.cursor() as cursor:
            cursor.execute("set transaction read only")
            yield cursor
    except (dbapi.Error, OSError) as error:
        cause = re.sub(r"^.*\[libpq\] *(Failed to [\w ]+: *)?(ERROR: *)?", "", str(error).strip().splitlines()[0])
        advice = " Set PGPASSWORD in the environment." if "password" in cause else ""
        raise GnbanError(f"Cannot read {url}: {' '.join(cause.split()).rstrip('.')}.{advice}") from error
