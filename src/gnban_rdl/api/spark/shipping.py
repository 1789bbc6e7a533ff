"""Tables as bytes between executors, and as a Spark data frame at the end."""

from collections.abc import Iterable, Iterator

import pandas as pd
import pyarrow as pa
from pyspark import RDD
from pyspark.sql import DataFrame, SparkSession
from pyspark.sql.pandas.types import from_arrow_schema

from gnban_rdl.data.step import Step

ROWS_A_BATCH = 1 << 16


def packed(table: pa.Table, compression: str | None = "lz4") -> bytes:
    sink = pa.BufferOutputStream()
    options = pa.ipc.IpcWriteOptions(compression=compression, use_threads=False)
    with pa.ipc.new_stream(sink, table.schema, options=options) as writer:
        writer.write_table(table)
    return sink.getvalue().to_pybytes()


def unpacked(pieces: Iterable[bytes]) -> pa.Table:
    return pa.concat_tables(pa.ipc.open_stream(piece).read_all() for piece in pieces)


def as_frame(spark: SparkSession, tables: RDD, example: pd.DataFrame, step: Step) -> DataFrame:
    """`tables` holds pandas frames with the columns of `example`."""
    moment = pa.timestamp("us") if step == Step.HOUR else pa.date32()
    fields = pa.Schema.from_pandas(example, preserve_index=False)
    schema = pa.schema([(field.name, _plain(field.type, field.name, moment)) for field in fields])

    def pieces(table: pd.DataFrame) -> Iterator[tuple[bytes]]:
        rows = pa.Table.from_pandas(table, preserve_index=False, nthreads=1).cast(schema)
        return ((packed(rows.slice(first, ROWS_A_BATCH), None),) for first in range(0, len(rows), ROWS_A_BATCH))

    frame = spark.createDataFrame(tables.flatMap(pieces), "rows binary", verifySchema=False)
    return frame.mapInArrow(_batches, from_arrow_schema(schema, prefer_timestamp_ntz=True))


def _plain(kind: pa.DataType, name: str, moment: pa.DataType) -> pa.DataType:
    if pa.types.is_timestamp(kind):
        return moment if name in ("date", "last_date") else pa.timestamp("us")
    return pa.string() if pa.types.is_large_string(kind) else kind


def _batches(packs: Iterator[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
    for pack in packs:
        for piece in pack["rows"]:
            yield from pa.ipc.open_stream(piece.as_buffer())
