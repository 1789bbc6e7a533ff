"""Sales as running sums, so that a sales node of any length is the difference of two numbers."""

import numpy as np
import pandas as pd
import torch
from torch import Tensor
from torch.nn.functional import pad

from gnban_rdl.data.step import Step
from gnban_rdl.forecasters.gnban.default.rhythm import Rhythm, year_lags


class Sums:
    """Running sums of two channels [rows, steps], over every step or over every `stride`-th.

    The channels are the halves of a complex number, so that one lookup reads both.
    """

    def __init__(self, first: Tensor, second: Tensor, stride: int = 1) -> None:
        both = pad(torch.complex(first, second), (stride, -first.shape[1] % stride))
        self.sums, self.stride = both.unflatten(1, (-1, stride)).cumsum(1).flatten(1), stride

    def before(self, rows: Tensor, steps: Tensor) -> Tensor:
        """[B, ...] each row's sum over the steps, a stride apart, that come before `steps` [B, ...]."""
        first = (rows * self.sums.shape[1]).view(-1, *[1] * (steps.ndim - 1))
        return self.sums.take(steps.clamp(min=0) + first)

    def between(self, rows: Tensor, first: Tensor, end: Tensor) -> Tensor:
        return self.before(rows, end) - self.before(rows, first)


class Rows:
    """The sales of series or of groups. Steps count from the first of `dates`."""

    def __init__(self, units: np.ndarray, step: Step, dates: pd.DatetimeIndex) -> None:
        """`units` [rows, observed] is NaN where nothing is known of demand. `dates` go on over the horizon."""
        self.step, self.rhythm = step, Rhythm.of(step)
        self.lags, self.apart = year_lags(dates, step)
        self.units = torch.from_numpy(units)
        values = self.units.nan_to_num()
        seen, sold = (self.units == self.units).float(), values.sign()
        self.totals = Sums(values, seen)
        self.sales = Sums((values + (1 - sold)).log(), sold)
        self.cycle, self.minor = (self._against_mean(values, seen, cycle) for cycle in (step.cycle, self.rhythm.minor))

    def recent(self, rows: Tensor, seed: Tensor, steps: int) -> Tensor:
        """[B, steps] the steps before each seed, oldest first."""
        at = seed[:, None] + torch.arange(-steps, 0)
        return self.units.take(at.clamp(min=0) + rows[:, None] * self.units.shape[1]).masked_fill_(at < 0, torch.nan)

    def _against_mean(self, values: Tensor, seen: Tensor, cycle: int) -> Sums:
        """Each step beside the mean of the cycle around it: their ratio is the cycle's profile, whatever the trend."""
        sums, observed = self.totals.sums, values.shape[1]
        sums = torch.cat([sums[:, :1].expand(-1, cycle // 2), sums, sums[:, -1:].expand(-1, cycle)], 1)
        around = sums[:, cycle : cycle + observed] - sums[:, :observed]
        return Sums(values, around.real / around.imag.clamp(min=1) * seen, cycle)


def profile(sums: Sums, rows: Tensor, seed: Tensor, at: Tensor, cycles: tuple[int, ...]) -> Tensor:
    """[B, cycles, positions] what sold, and what was to be expected, on the steps that lie whole cycles from `at`."""
    cycle = sums.stride
    end = seed[:, None] - (cycle - cycle // 2 - 1)  # a later step is compared with a mean that reaches the seed
    last = (end + (at - end) % cycle)[:, None]
    return sums.between(rows, last - cycle * torch.tensor(cycles)[:, None], last)
