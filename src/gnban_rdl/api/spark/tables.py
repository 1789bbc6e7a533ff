"""A task's tables as Spark data frames."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import pyarrow as pa
from pyspark.errors import AnalysisException
from pyspark.sql import Column, DataFrame, SparkSession, functions
from pyspark.sql.pandas.types import to_arrow_schema
from pyspark.sql.types import TimestampType

from gnban_rdl.api.one_table import open_table
from gnban_rdl.api.opening import open_source
from gnban_rdl.api.registry import Source
from gnban_rdl.api.spark import is_spark_frame
from gnban_rdl.data.sources.files import members, task_files
from gnban_rdl.data.sources.frames import as_arrow
from gnban_rdl.data.spec import Table, TaskSpec
from gnban_rdl.errors import GnbanError

MOST_WHOLE_ROWS = 5_000_000  # of a table that every part needs all of
ONE_MACHINE_KEYS = ("sql", "sources", "relbench", "top_series")


def open_frame(task: Any, data: Any = None, **keys: Any) -> Source:
    """`open_source`, where `task` may be a Spark data frame too."""
    if not is_spark_frame(task) or data is not None:
        return open_source(task, data, **keys)
    source = open_table(without_rows(task), **keys)
    if not source.spec.id:  # a forgotten id shows only in the rows
        source = open_table(whole(source.spec.sales, task), **keys)
    return replace(source, frames={source.spec.sales: task})


def spark_tables(spark: SparkSession, source: Source) -> dict[str, DataFrame]:
    spec, frames = source.spec, source.frames or {}
    if given := [key for key in ONE_MACHINE_KEYS if getattr(spec, key)]:
        raise GnbanError(f"A task on Spark cannot have `{given[0]}`: prepare its tables with Spark, and pass those.")
    if strangers := frames.keys() - spec.tables.keys():
        raise GnbanError(f"The task has no table {min(strangers)!r}: its tables are {', '.join(spec.tables)}.")
    paths = task_files(spec, Path(source.data or spec.folder or "."), frames)
    return {
        name: spark_table(spark, spec, name, frames.get(name, paths.get(name)))
        for name, entry in spec.tables.items()
        if name in frames or name in paths or not entry.if_absent
    }


def spark_table(spark: SparkSession, spec: TaskSpec, name: str, given: Any) -> DataFrame:
    """`given` is a frame of any kind, a path, or None for the task's table in the catalogue."""
    if given is None:
        frame = _from_catalogue(spark, name, spec.tables[name])
    elif isinstance(given, str | Path):
        frame = _from_parquet(spark, name, Path(given))
    else:
        frame = given if is_spark_frame(given) else spark.createDataFrame(as_arrow(name, given))
    # Without the task's own zone, a moment belongs to the day that the session shows for it.
    zoned = [field.name for field in frame.schema if isinstance(field.dataType, TimestampType) and not spec.timezone]
    return frame.withColumns({name: column(name).cast("timestamp_ntz") for name in zoned}) if zoned else frame


def whole(name: str, frame: DataFrame) -> pa.Table:
    table = frame.limit(MOST_WHOLE_ROWS + 1).toArrow()
    if len(table) > MOST_WHOLE_ROWS:
        raise GnbanError(
            f"Table {name!r} has more than {MOST_WHOLE_ROWS:,} rows, the limit for one that lacks the series' ids."
        )
    return table


def without_rows(frame: DataFrame) -> pa.Table:
    return to_arrow_schema(frame.schema, timezone="UTC").empty_table()


def column(name: str) -> Column:
    """The column of just this name, whatever dots it has."""
    return functions.col("`" + name.replace("`", "``") + "`")


def spelling(frame: DataFrame) -> Mapping[str, str]:
    """Each column's own name, by the form in which a task's names are matched."""
    return {name.strip().casefold(): name for name in frame.columns}


def _from_catalogue(spark: SparkSession, name: str, entry: Table) -> DataFrame:
    if entry.url or not entry.table:
        raise GnbanError(f"On Spark, table {name!r} must be a data frame, Parquet, or a `table` of the catalogue.")
    try:
        return spark.table(entry.table)
    except AnalysisException:
        raise GnbanError(f"Spark's catalogue has no table {entry.table!r}.") from None


def _from_parquet(spark: SparkSession, name: str, path: Path) -> DataFrame:
    if not (files := members(path)):
        raise GnbanError(f"There is no file or folder {path}.")
    if other := next((file for file in files if file.suffix.lower() not in (".parquet", ".pq")), None):
        raise GnbanError(f"On Spark, table {name!r} must be Parquet, and {other.name} is not: pass it as a data frame.")
    return spark.read.parquet(f"file:{path.absolute().as_posix()}")
