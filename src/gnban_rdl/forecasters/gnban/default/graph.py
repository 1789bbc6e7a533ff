"""The graph: each series is joined to its past sales, and through its keys to group nodes."""

import numpy as np
import pandas as pd
import torch
from torch import Tensor

from gnban_rdl.data.step import Step
from gnban_rdl.forecasters.gnban.default.attributes import Words
from gnban_rdl.forecasters.gnban.default.demand import is_whole
from gnban_rdl.forecasters.gnban.default.groups import Groups
from gnban_rdl.forecasters.gnban.default.readings import Readings, read
from gnban_rdl.forecasters.gnban.default.rows import Rows, Sums


class GroupNodes:
    def __init__(self, groups: Groups, step: Step, dates: pd.DatetimeIndex) -> None:
        self.rows, self.count = Rows(groups.index(), step, dates), len(groups.sums)
        self.members = Sums(groups.sums[:, 2], groups.sums[:, 3])

    def mean(self, nodes: Tensor, seed: Tensor) -> tuple[Tensor, Tensor]:
        """[B, G] what a member has lately sold in a step, NaN where that is nothing, and the number of members."""
        end, recent = seed[:, None].expand_as(nodes).flatten(), self.rows.rhythm.recent
        sums = self.members.between(nodes.flatten(), end - recent, end).view(nodes.shape)
        return torch.where(sums.real > 0, sums.real / sums.imag, torch.nan), sums.imag / recent

    def read(self, nodes: Tensor, seed: Tensor, ahead: Tensor) -> tuple[Readings, Tensor]:
        """The readings, and where each of `nodes` [B, G] finds its own. Seeds with the same steps share them."""
        steps, same = torch.cat([seed[:, None], ahead], 1).unique_consecutive(dim=0, return_inverse=True)
        pairs, position = (same[:, None] * self.count + nodes).unique(return_inverse=True)
        steps = steps[pairs // self.count]
        return read(self.rows, pairs % self.count, steps[:, 0], steps[:, 1:], torch.ones(len(pairs))), position


class Graph:
    """Some of the series, with group nodes that are made from all of them."""

    def __init__(
        self,
        sales: np.ndarray,
        drivers: np.ndarray,
        nodes: np.ndarray,
        groups: GroupNodes,
        dates: pd.DatetimeIndex,
        words: Words | None = None,
    ) -> None:
        """`sales` [series, observed] is NaN where it says nothing of demand. `drivers` [series, dates] are logs."""
        self.observed, self.groups = sales.shape[1], groups
        self.rows = Rows(sales * np.exp(-drivers[:, : self.observed]), groups.rows.step, dates)
        self.sales, self.drivers = torch.from_numpy(sales), torch.from_numpy(drivers)
        self.nodes, self.words = torch.from_numpy(nodes), words or Words.none(*sales.shape)
        self.whole = torch.from_numpy(is_whole(sales))

    def __len__(self) -> int:
        return len(self.sales)

    def usual_drivers(self, series: Tensor, seed: Tensor) -> Tensor:
        """[B, 1] the mean log effect of the known columns over the recent past."""
        recent = seed[:, None] - torch.arange(1, self.rows.rhythm.recent + 1)
        return self.drivers[series[:, None], recent.clamp(min=0)].mean(1, keepdim=True)

    def sold(self, series: Tensor, steps: Tensor) -> Tensor:
        """[B, H] NaN where unknown."""
        found = self.sales[series[:, None], steps.clamp(max=self.observed - 1)]
        return found.masked_fill(steps >= self.observed, torch.nan)
