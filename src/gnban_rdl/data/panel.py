"""A task's tables as arrays on one calendar: what every model reads."""

from collections.abc import Iterable
from dataclasses import dataclass, field, fields, replace
from typing import Literal, Self

import numpy as np
import pandas as pd

from gnban_rdl.data.findings import Finding
from gnban_rdl.data.step import Step
from gnban_rdl.errors import GnbanError

Kind = Literal["numerical", "categorical", "multicategorical"]

LABEL_SEPARATOR = "|"
YEAR = {step: step.year for step in Step}


def calendar(first: pd.Timestamp, steps: int, step: Step) -> pd.DatetimeIndex:
    return Step(step).calendar(first, steps)


@dataclass(frozen=True)
class Column:
    """A column that varies in time, kept at its own grain: series `s` at step `t` reads `values[row[s], slot[t]]`.

    An event has one row for all series; a weekly price has one slot for seven days.
    """

    name: str
    kind: Kind
    known: bool  # in advance; otherwise past-only
    values: np.ndarray  # [rows, slots] float32, NaN where missing; for the categorical kinds, positions in `labels`
    row: np.ndarray  # [series] int64
    slot: np.ndarray  # [steps] int64, -1 where the column has nothing
    labels: tuple[str, ...] = ()  # a multicategorical label joins its members with LABEL_SEPARATOR

    def dense(self, steps: slice = slice(None)) -> np.ndarray:
        """The values as [series, steps]."""
        slot = self.slot[steps]
        return np.where(slot >= 0, self.values[np.ix_(self.row, slot)], np.float32("nan"))

    def visible(self, observed: int, steps: int) -> Self:
        """What may be known of the first `steps` steps once `observed` of them have passed."""
        slot = np.pad(self.slot[:steps], (0, max(0, steps - len(self.slot))), constant_values=-1)
        if not self.known:
            # A week that straddles the origin holds later days too, so all of it is hidden.
            slot[np.isin(slot, self.slot[observed:]) | (np.arange(steps) >= observed)] = -1
        return replace(self, slot=slot)


@dataclass(frozen=True)
class Panel:
    keys: pd.DataFrame  # [series] the id columns, with the names, values and types that they came with
    static: pd.DataFrame  # [series] attributes, the ids among them: floats are numbers, all else is text
    step: Step
    dates: pd.DatetimeIndex  # [steps] the observed steps, then any later ones that known columns reach
    target: np.ndarray  # [series, observed] float32, never negative; NaN before a series' first row and where unknown
    columns: tuple[Column, ...] = ()
    texts: dict[str, str] = field(default_factory=dict)  # static columns of free text, and the model that embeds each
    notes: tuple[str, ...] = ()  # what was done about gaps, returns and duplicates, a sentence each
    fingerprint: str = ""
    price: str | None = None  # the column that holds the price
    signs: dict[str, int] = field(default_factory=dict)  # +1 where more of a column never sells less, -1 for never more
    countries: np.ndarray | None = None  # [series] codes such as "DE-BY"
    ends: np.ndarray | None = None  # [series] datetime64: the last selling day, or NaT
    findings: tuple[Finding, ...] = ()  # what is wrong with the data; none where it is clean

    def __post_init__(self) -> None:
        object.__setattr__(self, "step", Step(self.step))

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
        steps = observed + horizon
        visible = {
            "dates": self.step.calendar(self.dates[0], steps),
            "target": self.target[:, :observed],
            "columns": tuple(column.visible(observed, steps) for column in self.columns),
        }
        return History(**{part.name: getattr(self, part.name) for part in fields(Panel)} | visible)

    def since(self, start: pd.Timestamp) -> Self:
        first = int(self.dates.searchsorted(start))
        return replace(
            self,
            dates=self.dates[first:],
            target=self.target[:, first:],
            columns=tuple(replace(column, slot=column.slot[first:]) for column in self.columns),
        )

    def select(self, series: np.ndarray | slice) -> Self:
        """The given series, by position or by mask."""
        return replace(
            self,
            keys=self.keys.iloc[series].reset_index(drop=True),
            static=self.static.iloc[series].reset_index(drop=True),
            target=self.target[series],
            countries=None if self.countries is None else self.countries[series],
            ends=None if self.ends is None else self.ends[series],
            columns=tuple(replace(column, row=column.row[series]) for column in self.columns),
        )


@dataclass(frozen=True)
class History(Panel):
    """A panel cut at a forecast's origin: past it, only the known columns remain. `Panel.history` makes one."""

    @property
    def closed(self) -> np.ndarray | None:
        """[series, observed + horizon] bool, true where nothing can sell; None if that is nowhere. Read-only."""
        return None

    def with_columns(self, columns: Iterable[Column]) -> Self:
        """The history with these columns in place of those of their names."""
        changed = {column.name: column for column in columns}
        return replace(self, columns=tuple(changed.get(column.name, column) for column in self.columns))
