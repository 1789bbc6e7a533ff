"""Data frames as Arrow tables that DuckDB can read."""

from typing import Any

import pandas as pd
import pyarrow as pa

from gnban_rdl.errors import GnbanError


def as_arrow(name: str, frame: Any) -> pa.Table:
    if type(frame).__module__.startswith("pyspark."):  # Arrow would gather all of it on this machine
        raise GnbanError(f"Table {name!r} is a Spark data frame, which only fit, predict and forecast take.")
    if isinstance(frame, pd.DataFrame):
        frame = frame.reset_index([level for level in frame.index.names if level and level not in frame.columns] or [])
        table = pa.table([_column(values) for _, values in frame.items()], [str(column) for column in frame])
    elif hasattr(frame, "__arrow_c_stream__"):
        table = pa.table(frame)
    else:
        raise GnbanError(f"Table {name!r} is a {type(frame).__name__}, not a pandas or Polars data frame.")
    if not table.num_columns:
        raise GnbanError(f"Table {name!r} has no columns.")
    widened = [values.cast(pa.float32()) if pa.types.is_float16(values.type) else values for values in table.columns]
    return pa.table(widened, table.column_names)


def _column(values: pd.Series) -> pa.Array:
    if isinstance(values.dtype, pd.PeriodDtype):
        values = values.dt.to_timestamp()
    elif isinstance(values.dtype, pd.CategoricalDtype | pd.SparseDtype | pd.IntervalDtype):
        values = values.astype(object)
    try:
        array = pa.array(values, from_pandas=True)
        if not (values.dtype == object and pa.types.is_timestamp(array.type)):  # each may have a zone of its own
            return array
    except (pa.ArrowException, OverflowError):  # objects of mixed types
        pass
    return pa.array(values.astype("string"))
