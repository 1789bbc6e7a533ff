"""The few calls of an RDD that the package uses, on lists. A JVM is too slow for a test of every kind of data."""

import pickle
from functools import reduce
from types import SimpleNamespace

import pandas as pd

from gnban_rdl.api.spark.outline import Outline
from gnban_rdl.api.spark.reading import PLAN, Reader, histories
from gnban_rdl.api.spark.shipping import packed
from gnban_rdl.api.spark.splitting import part_numbers
from gnban_rdl.data.sources.frames import as_arrow


def copied(value):
    return pickle.loads(pickle.dumps(value))


class Listed:
    context = SimpleNamespace(broadcast=lambda value: SimpleNamespace(value=copied(value)))

    def __init__(self, partitions):
        self.partitions = [pickle.dumps(list(partition)) for partition in partitions]

    def mapPartitions(self, function, preservesPartitioning=False):
        return Listed(function(iter(pickle.loads(partition))) for partition in self.partitions)

    def flatMap(self, function):
        return self.mapPartitions(lambda items: [made for item in items for made in function(item)])

    def map(self, function):
        return self.flatMap(lambda item: [function(item)])

    def filter(self, function):
        return self.flatMap(lambda item: [item] * function(item))

    def mapValues(self, function):
        return self.map(lambda pair: (pair[0], function(pair[1])))

    def values(self):
        return self.map(lambda pair: pair[1])

    def collect(self):
        return [item for partition in self.partitions for item in pickle.loads(partition)]

    def treeReduce(self, function, depth):
        return reduce(function, reversed(self.collect()))

    def partitionBy(self, count):
        pairs = self.collect()
        return Listed([pair for pair in pairs if pair[0] % count == place] for place in range(count))

    def reduceByKey(self, function, count):
        found = {}
        for key, value in self.collect():
            found[key] = function(found[key], value) if key in found else value
        return Listed([found.items()]).partitionBy(count)

    def union(self, other):
        return Listed(pickle.loads(a) + pickle.loads(b) for a, b in zip(self.partitions, other.partitions, strict=True))

    def getNumPartitions(self):
        return len(self.partitions)

    def persist(self, level=None):
        return self

    unpersist = persist


def in_parts(spec, frames, future=None, complete=False, count=3, by="item"):
    """What `reading.read` gives."""
    tables = {name: as_arrow(name, frame) for name, frame in (frames | {PLAN: future}).items() if frame is not None}
    split = {name: part_numbers(table, [by], count) for name, table in tables.items() if by in table.column_names}
    parts = Listed(
        [(n, {name: [packed(tables[name].filter(at == n))] for name, at in split.items() if (at == n).any()})]
        for n in range(count)
    )
    shared = {name: table.slice(0, 0) if name in split else table for name, table in tables.items()}
    reader = Reader(spec, Listed.context.broadcast(shared), frozenset(split), complete)
    return Outline.of(histories(parts, reader), 1, [by])


def in_order(table):
    """Whatever the order of the rows, and whichever type Spark gave the dates."""
    table = table.assign(**{name: pd.to_datetime(table[name]).dt.as_unit("s") for name in table.filter(like="date")})
    keys = list(table.columns[: table.columns.get_loc("date") + 1])
    return pd.DataFrame(table).sort_values(keys, ignore_index=True)


def assert_same(found, expected):
    """Sums in another order differ in their last digits, which now and then moves a quantile by a whole unit."""
    found, expected = in_order(found), in_order(expected)
    assert list(found) == list(expected)
    quantiles = [name for name in expected if name.startswith("q0.")]
    pd.testing.assert_frame_equal(
        found.drop(columns=quantiles), expected.drop(columns=quantiles), check_dtype=False, rtol=1e-3, atol=1e-5
    )
    if quantiles:
        apart = (found[quantiles] - expected[quantiles]).abs().to_numpy()
        assert (apart <= 1 + 1e-3 * expected[quantiles].to_numpy()).all()
        assert (apart > 1e-3 * expected[quantiles].to_numpy()).mean() < 0.02
