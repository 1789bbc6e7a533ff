"""What the driver knows of a table that lies on the executors."""

from collections.abc import Iterator
from dataclasses import dataclass, field, fields, replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from pyspark import RDD, Broadcast

from gnban_rdl.api.spark.joining import added_findings, joined, natural_order
from gnban_rdl.api.spark.workers import reduced
from gnban_rdl.data.findings import Finding
from gnban_rdl.data.load import fingerprint
from gnban_rdl.data.panel import History
from gnban_rdl.data.profile import series_hashes

OUTLINED = 250_000  # series, about
HASHES = 2**64


class Summary(NamedTuple):
    """Of some parts."""

    series: int
    keys: list[pd.DataFrame]  # of the series that are outlined
    static: list[pd.DataFrame]
    findings: list[tuple[int, tuple[Finding, ...]]]  # by part
    closes: bool  # something is closed within the horizon
    example: tuple[int, History]  # the first part's first series

    def plus(self, other: "Summary") -> "Summary":
        return Summary(
            self.series + other.series,
            self.keys + other.keys,
            self.static + other.static,
            self.findings + other.findings,
            self.closes or other.closes,
            min(self.example, other.example, key=lambda example: example[0]),
        )


@dataclass(frozen=True, kw_only=True)
class Outline(History):
    """The calendar and the findings of the whole table, and the ids and attributes of a sample of its series.

    It holds no sales. `select` fetches them, so code that picks a few series by their ids works as on one machine.
    """

    parts: RDD = field(repr=False)  # each part's number and history
    series: int  # in all parts
    split_by: list[str]
    closes: bool
    example: History

    @classmethod
    def of(cls, parts: RDD, about: int, split_by: list[str]) -> "Outline":
        """`about` so many series are in `parts`."""
        found = reduced(parts.map(partial(_summary, OUTLINED / max(1, about))), Summary.plus)
        keys, static = (pd.concat(frames, ignore_index=True) for frames in (found.keys, found.static))
        order, example = natural_order(static[list(keys)]), found.example[1]
        own: dict[str, Any] = {
            "keys": keys.iloc[order].reset_index(drop=True),
            "static": static.iloc[order].reset_index(drop=True),
            "target": np.broadcast_to(np.float32("nan"), (len(keys), example.observed)),
            "findings": added_findings(findings for _, findings in sorted(found.findings, key=lambda each: each[0])),
            "notes": (),
        }
        common = {part.name: getattr(example, part.name) for part in fields(History)} | own
        return cls(**common, parts=parts, series=found.series, split_by=split_by, closes=found.closes, example=example)

    def select(self, series: np.ndarray | slice) -> History:  # type: ignore[override]
        hashes = series_hashes(self)[series]
        if not len(hashes):
            return self.example.select(slice(0))
        found = joined(self.parts.flatMap(partial(_chosen, self.parts.context.broadcast(hashes))).collect())
        feeds = self.feeds and found.feeds and replace(self.feeds, store=found.feeds.store)
        found = replace(found, feeds=feeds, findings=self.findings)
        return found.select(pd.Index(series_hashes(found)).get_indexer(hashes))

    def sample(self, count: int) -> History:
        """The same series whenever the table has them."""
        sample = self.select(np.sort(np.argsort(series_hashes(self))[:count]))
        return replace(sample, fingerprint=fingerprint(sample))  # by which a checkpoint knows its data


def _summary(share: float, part: tuple[int, History]) -> Summary:
    number, history = part
    outlined = series_hashes(history) / HASHES <= share
    closes = history.closed is not None and bool(history.closed[:, history.observed :].any())
    keys, static, example = history.keys[outlined], history.static[outlined], joined([history.select(slice(1))])
    return Summary(len(history), [keys], [static], [(number, history.findings)], closes, (number, example))


def _chosen(hashes: Broadcast, part: tuple[int, History]) -> Iterator[History]:
    if (wanted := np.isin(series_hashes(part[1]), hashes.value)).any():
        some = joined([part[1].select(wanted)])
        # The feeds are the same in every part, and the driver has them.
        yield replace(some, feeds=some.feeds and replace(some.feeds.within(slice(0)), names=(), countries=()))
