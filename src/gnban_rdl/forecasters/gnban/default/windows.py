"""A batch of seeds with their neighbourhoods, as the named inputs and bases of the network."""

from functools import cache
from typing import NamedTuple

import numpy as np
import pandas as pd
import torch
from torch import Tensor

from gnban_rdl.data.step import Step
from gnban_rdl.forecasters.gnban.default.attributes import Words
from gnban_rdl.forecasters.gnban.default.demand import is_whole
from gnban_rdl.forecasters.gnban.default.graph import Rows, Sums
from gnban_rdl.forecasters.gnban.default.groups import KINDS, Groups
from gnban_rdl.forecasters.gnban.default.readings import Readings, agreement, read
from gnban_rdl.forecasters.gnban.default.rhythm import SINGLES

Layout = dict[str, dict[str, int]]  # for each field of a window that is made of named pieces, their widths

SHAPES = ("constant", "first steps", "first weeks", "slope")  # of the trend over the horizon
MATCHES = 3  # steps in each earlier year: the same weekday, the same date, and the mean around them
LARGEST_INPUT = 8.0
STORE_POWER = 0.5  # a store's mean says as much about its range as about its size


class Window(NamedTuple):
    """B seeds, G group nodes each, N sales nodes newest first, and H forecast steps. Row 0 of 1 + G is the series."""

    series: Tensor  # [B, inputs]
    groups: Tensor  # [B, G, inputs]
    nodes: Tensor  # [B, N, inputs]
    steps: Tensor  # [B, H, inputs]
    words: Tensor  # [B, attributes] rows of the table of attributes; -1 where there is none
    linked: Tensor  # [B, G] whether the group node has sales
    present: Tensor  # [B, N] whether the sales node has
    values: Tensor  # [B, 1 + G, 2 + YEARS, N] what attention reads: now, earlier years, and the cycle's profile
    gaps: Tensor  # [B, G] the log of the group's mean sales against the series'
    bases: Tensor  # [B, 1 + G, H, bases], of which the last YEARS say whether that year is known
    matches: Tensor  # [B, H, 3 * YEARS] sales on the matching steps of earlier years; negative where unknown
    shapes: Tensor  # [B, H, shapes] of the trend
    recency: Tensor  # [B, N] the log weights of the level
    drivers: Tensor  # [B, H] the log effect of the known columns, against the recent past
    level: Tensor  # [B, 1] in units
    spread: Tensor  # [B, 1]
    noise: Tensor  # [B, 1] in levels
    target: Tensor  # [B, H] in levels; NaN where unknown

    def take(self, positions: Tensor | slice) -> "Window":
        return Window(*(tensor[positions] for tensor in self))


class GroupNodes:
    def __init__(self, groups: Groups, step: Step, dates: pd.DatetimeIndex) -> None:
        self.rows, self.count = Rows(groups.index(), step, dates), len(groups.sums)
        self.means = Sums(*groups.sums[:, 2:].unbind(1))

    def mean(self, nodes: Tensor, seed: Tensor) -> tuple[Tensor, Tensor]:
        """[B, G] what a member has lately sold in a step, NaN where that is nothing, and the number of members."""
        span = seed[:, None, None] - torch.tensor([0, self.rows.rhythm.recent])
        sums = -self.means.before(nodes.flatten(), span.expand(*nodes.shape, 2).flatten(0, 1)).diff().view(nodes.shape)
        return torch.where(sums.real > 0, sums.real / sums.imag, torch.nan), sums.imag / self.rows.rhythm.recent

    def read(self, nodes: Tensor, seed: Tensor, ahead: Tensor) -> tuple[Readings, Tensor]:
        """The readings, and where each of `nodes` [B, G] finds its own. Seeds with the same steps share them."""
        steps, same = torch.cat([seed[:, None], ahead], 1).unique(dim=0, return_inverse=True)
        pairs, position = (same[:, None] * self.count + nodes).unique(return_inverse=True)
        steps = steps[pairs // self.count]
        return read(self.rows, pairs % self.count, steps[:, 0], steps[:, 1:], torch.ones(len(pairs))), position


class Graph:
    """Some series, joined to their past sales and to group nodes that are made from all the series."""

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
        units = sales * np.exp(-drivers[:, : sales.shape[1]])
        self.rows, self.groups = Rows(units, groups.rows.step, dates), groups
        self.sales, self.drivers = torch.from_numpy(sales), torch.from_numpy(drivers)
        self.nodes, self.words = torch.from_numpy(nodes), words or Words.none(*sales.shape)
        self.whole = torch.from_numpy(is_whole(sales))

    def __len__(self) -> int:
        return len(self.sales)

    @property
    def observed(self) -> int:
        return self.sales.shape[1]

    def window(self, series: Tensor, seed: Tensor, ahead: Tensor) -> Window:
        """What was known before step `seed` [B] of each series, for the steps `ahead` [B, H] of it."""
        return self.described(series, seed, ahead)[0]

    def described(self, series: Tensor, seed: Tensor, ahead: Tensor) -> tuple[Window, Layout]:
        rhythm, step, links = self.rows.rhythm, self.rows.step, self.nodes[series]
        means, members = self.groups.mean(links, seed)
        own = read(self.rows, series, seed, ahead, _borrowed(means))
        shared, at = self.groups.read(links, seed, ahead)
        spread, linked = own.spread[:, None], shared.coverage[:, 0].sum(1)[at] > 0

        def squashed(logs: Tensor) -> Tensor:
            return squash(logs / spread.view(-1, *[1] * (logs.ndim - 1)))

        values = torch.cat([own.nodes[:, None], shared.nodes[at]], 1)  # [B, 1 + G, channels, N]
        logs, theirs = own.nodes.log(), shared.nodes[:, :2].log()[at]
        present, scaled, theirs_scaled = own.coverage > 0, squashed(logs), squashed(theirs)
        gaps = (means / own.level[:, None]).log().nan_to_num()
        in_common = (theirs_scaled * linked[..., None, None]).sum(1) / linked.sum(1).clamp(min=1)[:, None, None]
        target = seed[:, None] + ahead
        usual = self._usual_drivers(series, seed)
        level = own.level[:, None] * usual.exp()
        weekly = float(step.cycle < step.year)

        fields = {
            "series": {
                **own.facts,
                "sales": scaled[:, 0],
                "sales a year ago": scaled[:, 1],
                "coverage": own.coverage[:, 0, SINGLES:],
                "years covered": own.coverage[:, 1:].mean(2),
                "counts": torch.cat([torch.ones_like(level), level.log().clamp(-4, 7) / 2], 1)
                * self.whole[series, None],
                "step": torch.tensor([weekly, np.log(step.days) / 2], dtype=torch.float32).expand(len(seed), -1),
            },
            "groups": {
                **{name: fact[at] for name, fact in shared.facts.items()},
                "sales": theirs_scaled[:, :, 0],
                "moves alike": agreement(logs[:, None, :2], theirs, present[:, None, :2]).flatten(2),
                "noise against the series'": (shared.spread[at] / spread).log()[..., None],
                "gap": squash(gaps)[..., None] / 2,
                "share": 2 * members.clamp(min=1).rsqrt()[..., None],
            },
            "nodes": {
                "sales": scaled.mT,
                "coverage": own.coverage[:, :2].mT,
                "change to the newer": torch.diff(scaled[:, 0], prepend=scaled[:, 0, :1])[..., None].abs(),
                "groups' sales": in_common.mT,
            },
            "steps": {
                "ahead": torch.stack([(ahead / rhythm.half_life + 0.1).log() / 2, ahead / step.year], -1),
                "matched": own.matched[:, (0, 1, 3)].flatten(1, 2).mT,
                "weekday against date": 2 * self.rows.apart[target],
            },
        }
        bases = [torch.cat([*found.bases.values(), (found.matched[:, 3] > 0).float()], 1).mT for found in (own, shared)]
        fading = ahead[..., None] / torch.tensor([2, 2 * rhythm.half_life, step.year])
        edges = rhythm.edges
        window = Window(
            **{
                field: torch.cat(list(pieces.values()), -1).clamp_(-LARGEST_INPUT, LARGEST_INPUT)
                for field, pieces in fields.items()
            },
            words=self.words.at(series, seed),
            linked=linked,
            present=present[:, 0],
            values=values,
            gaps=gaps,
            bases=torch.cat([bases[0][:, None], bases[1][at]], 1),
            matches=torch.where(own.matched[:, :3] > 0, own.matches, -1).flatten(1, 2).mT.contiguous(),
            shapes=torch.cat([torch.ones_like(fading[..., :1]), (-fading[..., :2]).exp(), fading[..., 2:].tanh()], -1),
            recency=(edges.diff().log() - (edges[:-1] / rhythm.half_life).log1p() * 3).expand(len(seed), -1),
            drivers=self.drivers[series[:, None], target] - usual,
            level=level,
            spread=spread,
            noise=own.noise[:, None],
            target=self.sales[series[:, None], target.clamp(max=self.observed - 1)].masked_fill(
                target >= self.observed, torch.nan
            )
            / level,
        )
        layout = {field: {name: piece.shape[-1] for name, piece in pieces.items()} for field, pieces in fields.items()}
        return window, layout | {"bases": {name: basis.shape[1] for name, basis in own.bases.items()}}

    def _usual_drivers(self, series: Tensor, seed: Tensor) -> Tensor:
        """[B, 1] the mean log effect of the known columns over the recent past."""
        recent = seed[:, None] - torch.arange(1, self.rows.rhythm.recent + 1)
        return self.drivers[series[:, None], recent.clamp(min=0)].mean(1, keepdim=True)


def squash(values: Tensor) -> Tensor:
    """Nearly the identity up to 1, and like a logarithm beyond."""
    return values.sign() * (values.abs() / 2).log1p() * 2


def _borrowed(means: Tensor) -> Tensor:
    """[B] the level of a series with no history: what its item sells elsewhere, or else its department."""
    total, store, department, item = (means[:, KINDS.index(kind)] for kind in KINDS)
    like = torch.where(item.isnan(), torch.where(department.isnan(), total, department), item)
    return (like * (store / total).nan_to_num(1) ** STORE_POWER).nan_to_num(1)


@cache
def layout() -> Layout:
    """The names and widths of the inputs and bases, which are the same for all data."""
    dates, sales, nodes = (
        Step.DAY.calendar(pd.Timestamp(0), 2),
        np.ones((1, 1), np.float32),
        np.zeros((1, len(KINDS)), int),
    )
    groups = GroupNodes(Groups.empty(1, 1), Step.DAY, dates)
    graph, zero = Graph(sales, np.zeros((1, 2), np.float32), nodes, groups, dates), torch.zeros(1, 1).long()
    return graph.described(zero[0], zero[0] + 1, zero)[1]
