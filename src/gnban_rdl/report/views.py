"""All that is needed to explain each series or group, cut loose from the source data."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
import pandas as pd

from gnban_rdl.data.step import Step
from gnban_rdl.errors import GnbanError
from gnban_rdl.report import dates


def recent_steps(step: Step) -> int:
    """The steps before the forecast whose mean is the baseline."""
    return {Step.HOUR: step.within(7), Step.DAY: 28}.get(step, max(step.within(56), 3))


def shown_steps(step: Step) -> int:
    """The steps of history that a view keeps."""
    return {Step.HOUR: step.within(14), Step.DAY: 84}.get(step, step.year * (2 if step is Step.WEEK else 4))


@dataclass(frozen=True)
class Context:
    """What all series share. It holds plain JSON values only."""

    task: str
    model: str
    target: str
    step: Step
    ids: list[str]
    first: str  # the date of the first observed step
    observed: int
    ahead: int  # the forecast's steps
    intervals: list[list[float]]  # lower and upper quantile, the widest first
    node_lags: list[list[int]]
    categories: dict[str, list[str]]  # what the codes of a categorical known column stand for
    flags: list[str]  # the known columns that are 0 or 1
    scenario: list[str] | None  # what a what-if changed, a sentence each
    cautions: list[str]

    @cached_property
    def recent(self) -> int:
        return min(recent_steps(self.step), self.observed)

    @cached_property
    def recent_span(self) -> str:
        """What follows "the last"."""
        return self.step.span(self.recent) if self.recent > 1 else self.step.noun

    @cached_property
    def shown(self) -> int:
        return min(shown_steps(self.step), self.observed)

    @cached_property
    def calendar(self) -> pd.DatetimeIndex:
        """Every observed step, then the forecast's."""
        return self.step.calendar(pd.Timestamp(self.first), self.observed + self.ahead)

    @cached_property
    def drawn(self) -> pd.DatetimeIndex:
        """The shown history, then the forecast."""
        return self.calendar[self.observed - self.shown :]

    @cached_property
    def short_dates(self) -> list[str]:
        return [dates.short(date, self.step) for date in self.drawn]

    def full_date(self, position: float) -> str:
        return dates.full(self.calendar[int(position)], self.step)


@dataclass(frozen=True)
class Views:
    """A row for each series, or for each group of series.

    `arrays` are [rows, steps], named `history`, `forecast`, `actual`, `compared` (the forecast where there is an
    actual), `before` (a scenario's forecast without its changes) or `kind:name`. The kinds are `quantile`, `part`,
    `effect`, `attention`, `known` (a known column over the forecast) and `cause`. Only the first two are always there.

    `facts` are [rows]: `rate` (the baseline for one step), and those of record.py, causes.py and the planning tables.
    """

    context: Context
    labels: pd.DataFrame  # the ids and the other static columns that are not numbers, as text
    arrays: dict[str, np.ndarray]
    facts: dict[str, np.ndarray]

    def __len__(self) -> int:
        return len(self.labels)

    def of_kind(self, kind: str) -> dict[str, np.ndarray]:
        prefix = f"{kind}:"
        return {name.removeprefix(prefix): array for name, array in self.arrays.items() if name.startswith(prefix)}

    def named(self, *names: str) -> dict[str, np.ndarray]:
        """Those of these arrays that are there."""
        return {name: self.arrays[name] for name in names if name in self.arrays}

    def take(self, rows: np.ndarray | slice) -> Self:
        return replace(
            self,
            labels=self.labels.iloc[rows].reset_index(drop=True),
            arrays={name: array[rows] for name, array in self.arrays.items()},
            facts={name: values[rows] for name, values in self.facts.items()},
        )

    def names(self) -> list[str]:
        rows = self.labels[self.context.ids].to_numpy()
        return [name_of(dict(zip(self.context.ids, row, strict=True))) or self.context.target for row in rows]


def name_of(labels: dict[str, str]) -> str:
    """A bare number says nothing, so it follows its column's name."""
    return " · ".join(f"{column} {label}" if label.isdigit() else label for column, label in labels.items())


def matching(labels: pd.DataFrame, series: Mapping[str, object], ids: list[str]) -> np.ndarray:
    """The rows that have all these labels."""
    chosen = np.ones(len(labels), dtype=bool)
    for column, value in series.items():
        if column not in labels:
            raise GnbanError(f"No column {column!r} names a series here: use {', '.join(ids)}.")
        chosen &= (labels[column] == str(value)).to_numpy(bool)
    return np.flatnonzero(chosen)
