"""Sums over series that lie in many parts. The executors add them up, and each part gets its own groups back."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from pyspark import RDD


class Sums(NamedTuple):
    keys: np.ndarray  # [groups] uint64
    rows: np.ndarray  # [groups, width] float32

    def take(self, places: np.ndarray) -> "Sums":
        return Sums(self.keys[places], self.rows[places])

    def rows_of(self, keys: np.ndarray) -> np.ndarray:
        return self.rows[pd.Index(self.keys).get_indexer(keys)]

    @staticmethod
    def stacked(some: list["Sums"]) -> "Sums":
        return Sums(*map(np.concatenate, zip(*some, strict=True)))


@dataclass
class Exchange:
    own: RDD  # each part's number and its own `Sums`

    def given(self, parts: RDD, use: Callable[[Any, Sums], Any]) -> RDD:
        """What `use` makes of each part and its groups' sums over all parts."""
        answers = self._dealt.mapPartitions(_answers).partitionBy(self.own.getNumPartitions())
        # Both are partitioned alike, so their union moves nothing.
        both = answers.union(parts)
        assert both.getNumPartitions() == parts.getNumPartitions()
        return both.mapPartitions(partial(_used, use), preservesPartitioning=True)

    def fetched(self, keys: np.ndarray) -> Sums:
        """On the driver."""
        wanted = self.own.context.broadcast(keys)
        totals = self._dealt.mapPartitions(lambda shares: _total(list(shares)))
        return Sums.stacked(totals.map(lambda total: total.take(np.isin(total.keys, wanted.value))).collect())

    @cached_property
    def _dealt(self) -> RDD:
        count = self.own.getNumPartitions()
        return self.own.flatMap(partial(_shares, count)).partitionBy(count)


def _shares(count: int, own: tuple[int, Sums]) -> Iterator[tuple[int, tuple[int, Sums]]]:
    part, sums = own
    owners = pd.Series(sums.keys % np.uint64(count))
    for owner, places in owners.groupby(owners).indices.items():
        yield int(owner), (part, sums.take(places))  # type: ignore[call-overload]


def _total(shares: list[tuple[int, tuple[int, Sums]]]) -> Iterator[Sums]:
    if shares:
        keys = np.unique(np.concatenate([sums.keys for _, (_, sums) in shares]))
        rows = np.zeros((len(keys), shares[0][1][1].rows.shape[1]))  # float64 leaves no trace of the order
        for _, (_, sums) in shares:
            rows[keys.searchsorted(sums.keys)] += sums.rows
        yield Sums(keys, rows.astype(np.float32))


def _answers(dealt: Iterable[tuple[int, tuple[int, Sums]]]) -> Iterator[tuple[int, Sums]]:
    for total in _total(shares := list(dealt)):
        for _, (part, sums) in shares:
            yield part, total.take(total.keys.searchsorted(sums.keys))


def _used(use: Callable[[Any, Sums], Any], mixed: Iterable[tuple[int, Any]]) -> Iterator[tuple[int, Any]]:
    both = list(mixed)
    answers = [each for _, each in both if isinstance(each, Sums)]
    for part, each in both:
        if not isinstance(each, Sums):
            yield part, use(each, Sums.stacked(answers))
