"""A column that varies in time."""

from dataclasses import dataclass, replace
from typing import Literal, Self

import numpy as np

Kind = Literal["numerical", "categorical", "multicategorical"]

LABEL_SEPARATOR = "|"
BLOCK_ROWS = 1 << 8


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
    # [rows, observed slots] bool: in the rows that have values only where something sold, the cells that came with one.
    with_sale: np.ndarray | None = None
    withheld: bool = False  # those rows are empty over the horizon, where their values would give the sales away

    def dense(self, steps: slice = slice(None)) -> np.ndarray:
        """The values as [series, steps]."""
        slot = self.slot[steps]
        return np.where(slot >= 0, self.values[np.ix_(self.row, slot)], np.float32("nan"))

    def equals(self, value: float, steps: slice = slice(None)) -> np.ndarray:
        """[series, steps] bool, at a quarter of the memory of `dense`."""
        slot = self.slot[steps]
        return ((self.values == value)[:, slot] & (slot >= 0))[self.row]

    def visible(self, observed: int, steps: int, in_hindsight: bool = True) -> Self:
        """What may be known of the first `steps` steps once `observed` of them have passed.

        `in_hindsight` says that the column was recorded over later sales too, and is not only a plan for them.
        """
        slot = np.pad(self.slot[:steps], (0, max(0, steps - len(self.slot))), constant_values=-1)
        if not self.known:
            # A week that straddles the origin holds later days too, so all of it is hidden.
            slot[np.isin(slot, self.slot[observed:]) | (np.arange(steps) >= observed)] = -1
        if self.with_sale is None or not in_hindsight or self.slot[observed] < 0:
            return replace(self, slot=slot)
        values, with_sale = self.values.copy(), self.with_sale[:, : self.slot[observed]]
        rows = self.with_sale.any(1)
        values[rows, : self.with_sale.shape[1]] = np.nan
        values[rows, : with_sale.shape[1]] = nearest(self.values[rows, : with_sale.shape[1]], with_sale[rows])
        return replace(self, values=values, slot=slot, with_sale=with_sale, withheld=True)


def nearest(values: np.ndarray, given: np.ndarray) -> np.ndarray:
    """From each row's first given value on, the nearest one that is given.

    A value that was carried forward would change only on steps with a sale. This one changes halfway between two
    sales, so a step with a change is as likely to have sold as any other.
    """
    filled, slots = np.empty_like(values), np.arange(values.shape[1], dtype=np.int32)
    never = 2 * len(slots)
    for first in range(0, len(values), BLOCK_ROWS):
        rows = slice(first, first + BLOCK_ROWS)
        before = np.maximum.accumulate(np.where(given[rows], slots, -1), axis=1)
        after = np.minimum.accumulate(np.where(given[rows], slots, never)[:, ::-1], axis=1)[:, ::-1]
        source = np.where(after - slots <= slots - before, after, before)
        filled[rows] = np.where(before < 0, np.nan, np.take_along_axis(values[rows], source.clip(0), axis=1))
    return filled
