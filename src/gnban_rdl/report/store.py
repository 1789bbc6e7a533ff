"""The views of all series in one Parquet file, from which one series is read without the others."""

import json
from collections.abc import Mapping
from dataclasses import asdict
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from gnban_rdl.data.step import Step
from gnban_rdl.errors import GnbanError
from gnban_rdl.report.packing import rounded
from gnban_rdl.report.views import Context, Views, matching

FILE = "explain.parquet"
LABEL, FACT = "label:", "fact:"
ROWS_PER_GROUP = 4096
ATTENTION_BITS = 7  # within 0.4%; the weights are half of all values


def write_views(views: Views, folder: Path) -> None:
    schema = _table(views.take(slice(1))).schema.with_metadata({"context": json.dumps(asdict(views.context))})
    floats = [f"{name}.list.element" for name in views.arrays if name not in ("history", "actual")]
    encoding = {"compression": "zstd", "use_dictionary": False, "use_byte_stream_split": floats}
    with pq.ParquetWriter(folder / FILE, schema, **encoding) as writer:
        for first in range(0, len(views), ROWS_PER_GROUP):
            writer.write_table(_table(views.take(slice(first, first + ROWS_PER_GROUP))))


def _table(views: Views) -> pa.Table:
    columns = {LABEL + name: pa.array(values, pa.string()) for name, values in views.labels.items()}
    columns["total"] = pa.array(views.arrays["forecast"].sum(axis=1))
    columns |= {FACT + name: pa.array(values) for name, values in views.facts.items()}
    for name, array in views.arrays.items():
        values = rounded(array, ATTENTION_BITS) if name.startswith("attention:") else array
        columns[name] = pa.FixedSizeListArray.from_arrays(values.ravel(), values.shape[1])
    return pa.table(columns)


def read_view(folder: Path, series: Mapping[str, object] | None) -> Views:
    """The one series with these labels; without any, the largest."""
    path = folder / FILE
    if not path.is_file():
        raise GnbanError(f"{folder} has no {FILE}: name the output folder of a forecast.")
    try:
        with pq.ParquetFile(path) as file:
            stored = json.loads(file.schema_arrow.metadata[b"context"])
            context = Context(**stored | {"step": Step(stored["step"])})
            columns = [name for name in file.schema_arrow.names if name.startswith(LABEL)]
            labels = file.read(columns).to_pandas().rename(columns=lambda name: name.removeprefix(LABEL))
            row = _find(labels, series, context.ids) if series else int(np.argmax(file.read(["total"])["total"]))
            table = file.read_row_group(row // ROWS_PER_GROUP).slice(row % ROWS_PER_GROUP, 1)
    except (pa.ArrowException, OSError, TypeError, KeyError) as error:
        raise GnbanError(f"{path} is damaged or from another version: run the forecast again.") from error
    facts = {name.removeprefix(FACT): table[name].to_numpy() for name in table.column_names if name.startswith(FACT)}
    table = table.drop_columns([*columns, "total", *(FACT + name for name in facts)])
    arrays = {name: table[name][0].values.to_numpy()[None] for name in table.column_names}
    return Views(context, labels.iloc[[row]].reset_index(drop=True), arrays, facts)


def _find(labels: pd.DataFrame, series: Mapping[str, object], ids: list[str]) -> int:
    rows = matching(labels, series, ids)
    if len(rows) == 1:
        return int(rows[0])
    asked = ",".join(f"{column}={value}" for column, value in series.items())
    example = ",".join(f"{column}={labels[column].iloc[rows[0] if len(rows) else 0]}" for column in ids)
    raise GnbanError(f"{len(rows) or 'No'} series match {asked!r}: name exactly one, such as {example!r}.")
