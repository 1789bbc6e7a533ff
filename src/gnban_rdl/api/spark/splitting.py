"""Rows dealt into parts of a bounded size. A row's part follows from its ids alone, not from where Spark had it."""

import math
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from functools import partial, reduce

import numpy as np
import pandas as pd
import pyarrow as pa
from pyspark import RDD
from pyspark.sql import Column, DataFrame, functions
from pyspark.sql.types import ArrayType, TimestampNTZType, TimestampType

from gnban_rdl.api.spark.shipping import packed
from gnban_rdl.api.spark.tables import column, spelling
from gnban_rdl.api.spark.workers import freeze_imports
from gnban_rdl.data.health.spellings import plain
from gnban_rdl.data.spec import Table, TaskSpec
from gnban_rdl.data.step import Step

PART_CELLS_KEY, PART_CELLS = "spark.gnban.partCells", 8_000_000  # series times steps
CELLS_A_FORECAST = 4  # a forecast step takes the memory of about so many observed ones
SURVEYED_ROWS = 1_000_000
KEYS_A_PART = 8  # at least, so that parts come out about even
DEALT_ROWS = 2_000_000  # at a time


@dataclass(frozen=True)
class Split:
    ids: list[str]  # whose values choose the part: the most varied id, and more where that one has too few values
    parts: int
    series: int  # about

    def columns(self, table: Table, frame: DataFrame) -> list[str] | None:
        """A table's own names for the ids, or None if it lacks one."""
        own = spelling(frame)
        if table.keys is not None:
            own = {ours.casefold(): own[key.casefold()] for key, ours in table.keys.items() if key.casefold() in own}
        return [own[name.casefold()] for name in self.ids] if all(n.casefold() in own for n in self.ids) else None


def survey(spec: TaskSpec, sales: DataFrame) -> Split:
    """How to split the sales, from a sample of whole series."""
    own, rows = spelling(sales), sales.count()
    if not spec.id:
        return Split([], 1, 1)
    ids = [column(own[name.casefold()]) for name in spec.id]
    series, thinning = functions.xxhash64(*ids), max(1, rows // SURVEYED_ROWS)
    counts = [*map(functions.approx_count_distinct, (series, *ids)), _steps(spec, sales)]
    sampled, *varieties, steps = sales.where(series % thinning == 0).agg(*counts).collect()[0]
    count, size = sampled * thinning, int(sales.sparkSession.conf.get(PART_CELLS_KEY, str(PART_CELLS)) or PART_CELLS)
    wanted = math.ceil((max(rows, count * (steps or 0)) + count * spec.horizon * CELLS_A_FORECAST) / size)
    parts = max(1, min(wanted, count // KEYS_A_PART))

    chosen, keys = list[str](), 1
    for variety, name in sorted(zip(varieties, spec.id, strict=True), reverse=True):
        chosen, keys = [*chosen, name], keys * variety
        if keys >= KEYS_A_PART * parts:
            break
    return Split(chosen, parts, count)


def dealt(tables: Mapping[str, tuple[DataFrame, list[str]]], parts: int) -> RDD:
    """From each table and its names for the split's ids: each part's number, with its rows as packed batches."""
    pieces = []
    for name, (frame, ids) in tables.items():
        numbered = frame.toDF(*(f"c{place}" for place in range(len(frame.columns))))  # mapInArrow fails on a dot
        deal = partial(_deal, name, frame.columns, ids, parts)
        pieces.append(numbered.mapInArrow(deal, "part int, name string, rows binary"))
    keyed = reduce(type(pieces[0]).union, pieces).rdd.map(lambda row: (row.part, (row.name, bytes(row.rows))))
    return keyed.partitionBy(parts).mapPartitions(_collected, preservesPartitioning=True)


def part_numbers(table: pa.Table, ids: list[str], parts: int) -> np.ndarray:
    """All spellings of an id, such as 7 and "007", meet in one part."""
    mixed = np.zeros(len(table), np.uint64)
    for name in ids:
        coded = table[name].combine_chunks().dictionary_encode()
        text = plain(coded.dictionary.to_pandas(date_as_object=False)).to_numpy(object, na_value="")
        hashes = pd.util.hash_array(np.append(text, ""))[coded.indices.fill_null(-1).to_numpy()]
        mixed = hashes if name == ids[0] else pd.util.hash_array(mixed) ^ hashes
    return (mixed % np.uint64(parts)).astype(np.min_scalar_type(parts))


def _steps(spec: TaskSpec, sales: DataFrame) -> Column:
    own = spelling(sales)
    time, target = own.get(spec.time.casefold()), own.get(spec.target.casefold())
    if time is None or target is None:  # a column for each date
        return functions.lit(len(own))
    if isinstance(sales.schema[target].dataType, ArrayType):
        return functions.max(functions.size(column(target)))
    if isinstance(sales.schema[time].dataType, TimestampType | TimestampNTZType):
        unit = "hour" if spec.step == Step.HOUR else "day"
        return functions.approx_count_distinct(functions.date_trunc(unit, column(time)))
    return functions.approx_count_distinct(column(time))


def _deal(
    name: str, columns: list[str], ids: list[str], parts: int, batches: Iterator[pa.RecordBatch]
) -> Iterator[pa.RecordBatch]:
    freeze_imports()
    for table in _gathered(batch.rename_columns(columns) for batch in batches):
        numbers = part_numbers(table, ids, parts)
        counts, table = np.bincount(numbers), table.take(np.argsort(numbers, kind="stable"))
        filled, firsts = np.flatnonzero(counts), np.cumsum(counts) - counts
        rows = [packed(table.slice(firsts[part], counts[part])) for part in filled]
        yield pa.record_batch({"part": filled.astype(np.int32), "name": [name] * len(rows), "rows": rows})


def _gathered(batches: Iterator[pa.RecordBatch]) -> Iterator[pa.Table]:
    held, rows = [], 0
    for batch in batches:
        held.append(batch)
        rows += len(batch)
        if rows >= DEALT_ROWS:
            yield pa.Table.from_batches(held)
            held, rows = [], 0
    if rows:
        yield pa.Table.from_batches(held)


def _collected(pieces: Iterable[tuple[int, tuple[str, bytes]]]) -> Iterator[tuple[int, dict[str, list[bytes]]]]:
    parts: dict[int, dict[str, list[bytes]]] = {}
    for part, (name, rows) in pieces:
        parts.setdefault(part, {}).setdefault(name, []).append(rows)
    yield from parts.items()
