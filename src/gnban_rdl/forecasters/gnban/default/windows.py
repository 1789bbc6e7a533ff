"""A batch of seeds with their neighbourhoods, as the named inputs and bases of the network.

Shipped and saved weights were trained on these inputs as they are: to change one, add it under a new name.
"""

import math
from functools import cache
from typing import NamedTuple

import numpy as np
import pandas as pd
import torch
from torch import Tensor

from gnban_rdl.data.step import Step
from gnban_rdl.forecasters.gnban.default.graph import Graph, GroupNodes
from gnban_rdl.forecasters.gnban.default.groups import KINDS, Groups
from gnban_rdl.forecasters.gnban.default.readings import Readings, agreement, read
from gnban_rdl.forecasters.gnban.default.rhythm import NODES, SINGLES

Layout = dict[str, dict[str, int]]  # for each field of a window that is made of named pieces, their widths

SHAPES = ("constant", "first steps", "first weeks", "slope")  # of the trend over the horizon
FIRST_STEPS = 2
MATCHES = 3  # steps in each earlier year: the same weekday, the same date, and the mean around them
LARGEST_INPUT = 8.0
COUNT_LOGS = (-4, 7)  # between which the size of a count says something about its noise
RECENCY_POWER = 3  # by which a sales node's first weight falls with its age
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
    has_sold: Tensor  # [B, 1]
    values: Tensor  # [B, 1 + G, 2 + YEARS, N] what attention reads: now, earlier years, and the cycle's profile
    gaps: Tensor  # [B, G] the log of the group's mean sales against the series'
    lines: Tensor  # [B, LINES] as in `Readings`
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


def sample(graph: Graph, series: Tensor, seed: Tensor, ahead: Tensor) -> Window:
    """What was known before step `seed` [B] of each series, for the steps `ahead` [B, H] of it."""
    return _described(graph, series, seed, ahead)[0]


@cache
def layout() -> Layout:
    """The names and widths of the inputs and bases, which are the same for all data."""
    dates, zero = Step.DAY.calendar(pd.Timestamp(0), 2), torch.zeros(1, 1).long()
    groups, nodes = GroupNodes(Groups.empty(1, 1), Step.DAY, dates), np.zeros((1, len(KINDS)), int)
    graph = Graph(np.ones((1, 1), np.float32), np.zeros((1, 2), np.float32), nodes, groups, dates)
    return _described(graph, zero[0], zero[0] + 1, zero)[1]


def squash(values: Tensor) -> Tensor:
    """Nearly the identity up to 1, and like a logarithm beyond."""
    return values.sign() * (values.abs() / 2).log1p() * 2


def _described(graph: Graph, series: Tensor, seed: Tensor, ahead: Tensor) -> tuple[Window, Layout]:
    rhythm, step, links, target = graph.rows.rhythm, graph.rows.step, graph.nodes[series], seed[:, None] + ahead
    means, members = graph.groups.mean(links, seed)
    own = read(graph.rows, series, seed, ahead, _borrowed(means))
    shared, at = graph.groups.read(links, seed, ahead)
    spread, linked, present = own.spread[:, None], shared.coverage[:, 0].sum(1)[at] > 0, own.coverage > 0

    logs, theirs = own.nodes.log(), shared.nodes[:, :2].log()[at]  # [B, channels, N] and [B, G, 2, N]
    scaled, theirs_scaled = squash(logs / spread[..., None]), squash(theirs / spread[..., None, None])
    in_common = (theirs_scaled * linked[..., None, None]).sum(1) / linked.sum(1).clamp(min=1)[:, None, None]
    gaps, usual = (means / own.level[:, None]).log().nan_to_num(), graph.usual_drivers(series, seed)
    level = own.level[:, None] * usual.exp()
    fields = {
        "series": {
            **own.facts,
            "sales": scaled[:, 0],
            "sales a year ago": scaled[:, 1],
            "coverage": own.coverage[:, 0, SINGLES:],
            "years covered": own.coverage[:, 1:].mean(2),
            "counts": torch.cat([level**0, level.log().clamp(*COUNT_LOGS) / 2], 1) * graph.whole[series, None],
            "step": torch.tensor([step.cycle < step.year, math.log(step.days) / 2]).expand(len(seed), -1),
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
            "weekday against date": 2 * graph.rows.apart[target],
        },
    }

    bases = [torch.cat([*row.bases.values(), (row.matched[:, -1] > 0).float()], 1).mT for row in (own, shared)]
    fading, edges = ahead[..., None] / torch.tensor([FIRST_STEPS, 2 * rhythm.half_life, step.year]), rhythm.edges
    window = Window(
        **{
            name: torch.cat([*each.values()], -1).clamp_(-LARGEST_INPUT, LARGEST_INPUT) for name, each in fields.items()
        },
        words=graph.words.at(series, seed),
        linked=linked,
        present=present[:, 0],
        values=torch.cat([_filled(own)[:, None], _filled(shared)[at]], 1),
        has_sold=own.has_sold[:, None],
        gaps=gaps,
        lines=own.lines,
        bases=torch.cat([bases[0].contiguous()[:, None], bases[1].contiguous()[at]], 1),
        matches=torch.where(own.matched[:, :MATCHES] > 0, own.matches, -1).flatten(1, 2).mT.contiguous(),
        shapes=torch.cat([fading[..., :1] ** 0, (-fading[..., :2]).exp(), fading[..., 2:].tanh()], -1),
        recency=(edges.diff().log() - RECENCY_POWER * (edges[:-1] / rhythm.half_life).log1p()).expand(len(seed), -1),
        drivers=graph.drivers[series[:, None], target] - usual,
        level=level,
        spread=spread,
        noise=own.noise[:, None],
        target=graph.sold(series, target) / level,
    )
    widths = {field: {name: piece.shape[-1] for name, piece in pieces.items()} for field, pieces in fields.items()}
    return window, widths | {"bases": {name: basis.shape[1] for name, basis in own.bases.items()}}


def _filled(row: Readings) -> Tensor:
    """The nodes, with each unknown one like the next newer. At today's level it would pass for growth or decline."""
    newer = (torch.arange(NODES) * (row.coverage > 0)).cummax(-1).values
    return torch.cat([row.nodes[:, :-1].gather(2, newer), row.nodes[:, -1:]], 1)


def _borrowed(means: Tensor) -> Tensor:
    """[B] the level of a series with no history: what its item sells elsewhere, or else its department."""
    total, store, department, item = means.unbind(1)
    like = torch.where(item.isnan(), torch.where(department.isnan(), total, department), item)
    return (like * (store / total).nan_to_num(1) ** STORE_POWER).nan_to_num(1)
