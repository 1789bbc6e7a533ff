"""Which past steps a forecast reads: the sales nodes, the cycle, and the matching steps of earlier years."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd
import torch
from torch import Tensor

from gnban_rdl.data.step import Step

YEARS = 3
SINGLES, BLOCKS = 14, 12  # sales nodes of one step, and of each of two longer sizes
NODES = SINGLES + 2 * BLOCKS


@dataclass(frozen=True)
class Rhythm:
    """All lengths are in steps."""

    blocks: tuple[int, int]  # the sizes of the longer sales nodes
    half_life: float  # of the level
    near: int  # around a matching step a year ago
    wide: int
    cycles: tuple[int, ...]  # how many cycles each of the cycle's profiles covers
    minor: int  # a second cycle, such as the day within a week of hours
    noise: int  # the recent steps from which the noise is measured

    @classmethod
    def of(cls, step: Step) -> Self:
        if step is Step.HOUR:
            return cls((24, 336), 240, 168, 672, (2, 6, 17, 52), 24, 504)
        if step is Step.DAY:
            return cls((7, 28), 14, 7, 21, (2, 6, 17, 52), 14, 91)
        if step is Step.WEEK:
            return cls((2, 6), 4, 3, 9, (1, 2, 4, 8), 2, 78)
        return cls((1, 3), 3, 3, 5, (1, 2, 4, 8), 2, 3 * step.year)

    @property
    def edges(self) -> Tensor:
        """[NODES + 1] how many steps before the first forecast step each node begins, newest first."""
        return torch.tensor([0, *[1] * SINGLES, *[self.blocks[0]] * BLOCKS, *[self.blocks[1]] * BLOCKS]).cumsum(0)

    @property
    def steady(self) -> tuple[int, ...]:
        """The one of `cycles` that is long enough to be steady, and short enough to be current."""
        return self.cycles[2:3]

    @property
    def recent(self) -> int:
        """The steps that count as the recent past."""
        return 2 * int(self.half_life)

    def reach(self, step: Step) -> int:
        """How far back a forecast looks."""
        return max((YEARS * (step.year + step.within(2)) + int(self.edges[-1])), (self.cycles[-1] + 2) * step.cycle)


def year_lags(dates: pd.DatetimeIndex, step: Step) -> tuple[Tensor, Tensor]:
    """The steps [dates, YEARS, 2] back to the same weekday and to the same date, and how far apart they lie.

    A week's date falls between two weeks of an earlier year, so for weeks these are the nearer one and the other.
    """
    month = dates.to_numpy().astype("datetime64[M]")[:, None]
    earlier = month - 12 * np.arange(1, YEARS + 1)
    exact = (month.astype("datetime64[D]") - earlier.astype("datetime64[D]")).astype(float) / step.days
    stride = step.cycle if step.cycle < step.year else 1
    nearest = np.round(exact / stride) * stride
    apart = (exact - nearest) / stride * (not step.months)
    other = np.round(exact) if stride > 1 else nearest + np.sign(apart)
    return torch.tensor(np.stack([nearest, other], -1), dtype=torch.int32), torch.tensor(apart, dtype=torch.float32)
