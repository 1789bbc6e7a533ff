"""Sums over groups whose series lie in many parts.

A series' joint paths follow from the seed and its ids, so each part draws its own, and Spark adds them up.
"""

from collections.abc import Iterator
from functools import partial
from itertools import islice
from typing import NamedTuple

import numpy as np
import pandas as pd
from pyspark import RDD

from gnban_rdl.api.totals import Request
from gnban_rdl.planning.dependence import label_hashes
from gnban_rdl.planning.periods import periods
from gnban_rdl.planning.sums import group_paths, path_quantiles
from gnban_rdl.scoring.hierarchy import group_numbers
from gnban_rdl.scoring.outcome import Outcome
from gnban_rdl.storage.tables import summed

GROUPS_AT_A_TIME = 1_000


class Total(NamedTuple):
    """Of some of a group's series."""

    labels: tuple
    mean: np.ndarray  # [periods]
    paths: np.ndarray | None = None  # [periods, paths]
    own: np.ndarray | None = None  # [periods, levels] of one series: its own quantiles, or NaN for several steps

    def plus(self, other: "Total") -> "Total":
        paths = None if self.paths is None else self.paths + other.paths
        return Total(self.labels, self.mean + other.mean, paths)

    def values(self, levels: list[float]) -> np.ndarray:
        """[periods, 1 + levels]"""
        if self.paths is None:
            return self.mean[:, None]
        drawn = path_quantiles(self.paths, levels)
        return np.column_stack(
            [self.mean, drawn if self.own is None else np.where(np.isnan(self.own), drawn, self.own)]
        )


def group_tables(outcomes: RDD, request: Request, example: pd.DataFrame, levels: list[float]) -> RDD:
    """`example` is `totals_table` of one series."""
    totals = outcomes.flatMap(partial(_totals, request, levels)).reduceByKey(Total.plus, outcomes.getNumPartitions())
    return totals.values().mapPartitions(partial(_tables, example, levels))


def _totals(request: Request, levels: list[float], outcome: Outcome) -> Iterator[tuple[int, Total]]:
    history, by, spans = outcome.history, request.by or [], periods(outcome.dates, request.per or 1, request.week_start)
    keys, sums = summed(history, by, {"mean": outcome.prediction.mean})
    starts, single = [span.start for span in spans], np.array([span.stop - span.start == 1 for span in spans])
    labels, names = keys.to_numpy(object), label_hashes(keys).tolist()
    means = np.add.reduceat(sums["mean"], starts, axis=1)
    if outcome.paths is None:
        yield from ((name, Total(tuple(labels[group]), means[group])) for group, name in enumerate(names))
        return
    groups = group_numbers(history.static, by)
    _, first, sizes = np.unique(groups, return_index=True, return_counts=True)
    for _, group, paths in group_paths(outcome.paths, [groups]):
        own = None
        if sizes[group] == 1:
            own = np.array([outcome.prediction.quantiles[level][first[group], starts] for level in levels]).T
            own[~single] = np.nan
        yield names[group], Total(tuple(labels[group]), means[group], np.add.reduceat(paths, starts), own)


def _tables(example: pd.DataFrame, levels: list[float], totals: Iterator[Total]) -> Iterator[pd.DataFrame]:
    while some := [(total.labels, total.values(levels)) for total in islice(totals, GROUPS_AT_A_TIME)]:
        labels, values = zip(*some, strict=True)
        table = example.iloc[np.tile(np.arange(len(example)), len(some))].reset_index(drop=True)
        for place, names in enumerate(zip(*labels, strict=True)):
            table.isetitem(place, pd.Series(names).repeat(len(example)).array)
        for place, column in enumerate(np.concatenate(values).T[::-1], 1):
            table.isetitem(table.shape[1] - place, column)
        yield table
