"""`fit`, `predict` and `forecast` on a Spark cluster. docs/spark.md has the design. This module imports no pyspark."""

from collections.abc import Mapping
from typing import Any


def is_spark_frame(table: object) -> bool:
    return any(kind.__module__ == "pyspark.sql.dataframe" for kind in type(table).__mro__)


def session_of(spark: Any, *given: object) -> Any:
    """The session that the caller named, or that of a Spark data frame among `given`; None on one machine."""
    tables = [table for each in given for table in (each.values() if isinstance(each, Mapping) else [each])]
    frames: list[Any] = list(filter(is_spark_frame, tables))
    return spark or (frames[0].sparkSession if frames else None)
