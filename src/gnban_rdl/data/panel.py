"""A task's tables as arrays on one calendar: what every model reads."""

from collections.abc import Iterable
from dataclasses import dataclass, field, fields, replace
from functools import cached_property
from typing import Self

import numpy as np
import pandas as pd

from gnban_rdl.data.column import LABEL_SEPARATOR, Column, Kind
from gnban_rdl.data.findings import MAX_EXAMPLES, Finding
from gnban_rdl.data.health import planned
from gnban_rdl.data.health.feeds import Feeds
from gnban_rdl.data.health.verdict import judge, with_unknown
from gnban_rdl.data.step import Step
from gnban_rdl.errors import GnbanError

__all__ = ["LABEL_SEPARATOR", "Column", "History", "Kind", "Panel"]


@dataclass(frozen=True)
class Panel:
    keys: pd.DataFrame  # [series] the id columns, with the names, values and types that they came with
    static: pd.DataFrame  # [series] attributes, the ids among them: floats are numbers, all else is text
    step: Step
    dates: pd.DatetimeIndex  # [steps] the observed steps, then any later ones that known columns reach
    target: np.ndarray  # [series, observed] float32, never negative; NaN before a series' first row and where unknown
    columns: tuple[Column, ...] = ()
    texts: dict[str, str] = field(default_factory=dict)  # static columns of free text, and the model that embeds each
    notes: tuple[str, ...] = ()  # what was done about ordinary things such as returns, a sentence each
    fingerprint: str = ""
    price: str | None = None  # the column that holds the price
    signs: dict[str, int] = field(default_factory=dict)  # +1 where more of a column never sells less, -1 for never more
    countries: np.ndarray | None = None  # [series] codes such as "DE-BY"
    ends: np.ndarray | None = None  # [series] datetime64: the last selling day, or NaT
    store: str | None = None  # the id or static column that names a store
    open: str | None = None  # the flag that the task names as `open`
    closing: dict[str, int] = field(default_factory=dict)  # all flags under which nothing sells, and the value for that
    feeds: Feeds | None = None  # None where the panel was not read from rows
    findings: tuple[Finding, ...] = ()  # what is wrong with the data; none where it is clean

    def __len__(self) -> int:
        return len(self.keys)

    @property
    def observed(self) -> int:
        return self.target.shape[1]

    @property
    def origin(self) -> pd.Timestamp:
        """The last observed step."""
        return self.dates[self.observed - 1]

    @property
    def horizon(self) -> int:
        return len(self.dates) - self.observed

    @property
    def recorded(self) -> np.ndarray:
        """The target with the gaps in its feeds as they were read: what published metrics take their scales from."""
        feeds = self.feeds
        return with_unknown(feeds, self.target, np.zeros_like(feeds.unknown)) if feeds else self.target

    def position(self, date: pd.Timestamp) -> int:
        """Where `date` stands among the observed steps."""
        position = int(self.dates[: self.observed].get_indexer(pd.DatetimeIndex([date]))[0])
        if position < 0:
            raise GnbanError(
                f"{self.step.written(date)} is not an observed {self.step.noun}: "
                f"the data runs from {self.step.written(self.dates[0])} to {self.step.written(self.origin)}."
            )
        return position

    def history(self, origin: pd.Timestamp, horizon: int) -> "History":
        """All that a forecast made at `origin` may see: the past, and the known columns over the horizon."""
        observed = self.position(origin) + 1
        steps, earlier = observed + horizon, observed < self.observed
        visible = {
            "dates": self.step.calendar(self.dates[0], steps),
            "target": self.target[:, :observed],
            "columns": tuple(column.visible(observed, steps, earlier) for column in self.columns),
            "feeds": self.feeds and self.feeds.within(slice(observed)),
            "findings": _without(self.findings, "partial_step") if earlier else self.findings,
        }
        history = History(**{part.name: getattr(self, part.name) for part in fields(Panel)} | visible)
        return history.judged().with_columns(())

    def judged(self) -> Self:
        """The panel with its closures, gaps and late feeds worked out from its own steps."""
        closing = planned.closing_flags(self.columns, self.target, self.feeds, self.step)
        closing |= {self.open: 0} if self.open else {}
        if not self.feeds:
            return replace(self, closing=closing)
        announced = planned.announced(self.columns, closing, self.ends, self.dates[: self.observed])
        feeds, target, found = judge(self.feeds, self.target, announced, self.dates, self.step)
        findings = (*_without(self.findings, "gap", "late_feed"), *found)
        return replace(self, closing=closing, feeds=feeds, target=target, findings=findings)

    def since(self, start: pd.Timestamp) -> Self:
        first = int(self.dates.searchsorted(start))
        return replace(
            self,
            dates=self.dates[first:],
            target=self.target[:, first:],
            columns=tuple(replace(column, slot=column.slot[first:]) for column in self.columns),
            feeds=self.feeds and self.feeds.within(slice(first, None)),
        )

    def select(self, series: np.ndarray | slice) -> Self:
        """The given series, by position or by mask."""
        return replace(
            self,
            keys=self.keys.iloc[series].reset_index(drop=True),
            static=self.static.iloc[series].reset_index(drop=True),
            target=self.target[series],
            columns=tuple(replace(column, row=column.row[series]) for column in self.columns),
            countries=None if self.countries is None else self.countries[series],
            ends=None if self.ends is None else self.ends[series],
            feeds=self.feeds and replace(self.feeds, store=self.feeds.store[series]),
        )


@dataclass(frozen=True)
class History(Panel):
    """A panel cut at a forecast's origin: past it, only the known columns remain. `Panel.history` makes one."""

    @cached_property
    def closed(self) -> np.ndarray | None:
        """[series, observed + horizon] bool, true where nothing can sell; None if that is nowhere. Read-only."""
        shape = len(self), len(self.dates)
        closed = planned.announced(self.columns, self.closing, self.ends, self.dates)
        if closed is not None:
            closed[:, : self.observed] &= ~(self.target > 0)
        if self.feeds and self.feeds.closed.any():
            recurring = self.feeds.closed
            recurring = recurring[:1] if (recurring == recurring[0]).all() else recurring[self.feeds.store]
            for column in self.columns if self.feeds.flags_decide else ():
                if column.name in self.closing:
                    recurring = recurring & ~column.equals(1 - self.closing[column.name])
            closed = recurring if closed is None else closed | recurring
        if self._dropped.any():
            dropped = self._dropped[:, None] & (np.arange(shape[1]) >= self.observed)
            closed = dropped if closed is None else closed | dropped
        return np.broadcast_to(closed, shape) if closed is not None and closed.any() else None

    @property
    def ended(self) -> np.ndarray:
        """[series] bool: those that will not sell again."""
        first = self.step.calendar(self.origin, 2)[1].to_datetime64().astype("datetime64[D]")
        return self._dropped if self.ends is None else self._dropped | (self.ends < first)

    @cached_property
    def _dropped(self) -> np.ndarray:
        return planned.dropped(self.columns, self.target, self.feeds, self.step)

    def with_columns(self, columns: Iterable[Column]) -> Self:
        """The history with these columns in place of those of their names."""
        changed = {column.name: column for column in columns}
        history = replace(self, columns=tuple(changed.get(column.name, column) for column in self.columns))
        findings = _without(self.findings, "ended")
        if count := int(history._dropped.sum()):
            examples = self.keys[history._dropped].head(MAX_EXAMPLES).astype(str).agg(" ".join, axis=1)
            problem = f"{count:,} series have not sold lately, and lack future values that the others have"
            findings += (Finding("ended", count, problem, "their forecast is zero", tuple(examples)),)
        return replace(history, findings=findings)


def _without(findings: tuple[Finding, ...], *kinds: str) -> tuple[Finding, ...]:
    return tuple(finding for finding in findings if finding.kind not in kinds)
