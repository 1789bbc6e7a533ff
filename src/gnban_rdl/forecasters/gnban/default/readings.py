"""What is read from one row of the graph, a series or a group alike, for a forecast from a seed.

Everything is relative to the row's own level, and nothing at or after the seed is read. Shipped and saved weights
were trained on these readings as they are: to change one, add it under a new name.
"""

from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn.functional import pad

from gnban_rdl.forecasters.gnban.default.rhythm import BLOCKS, NODES, SINGLES, YEARS
from gnban_rdl.forecasters.gnban.default.rows import Rows, profile

LONG_MEMORY = 0.04  # the share of the level that comes from all the nodes, so that a pause does not take it to zero
LEAST_LEVEL = 0.01  # of the mean of all that is read
PART_OF_A_SALE, LEAST_PULL = 0.5, 0.01
LEAST_SPREAD, PRIOR_SPREAD = 0.01, 0.2
LEAST_PROFILE = 0.2  # that a step's sales are divided by to compare them with another weekday's
BANDS = torch.block_diag(torch.ones(SINGLES - 1, 1), torch.ones(BLOCKS, 1), torch.ones(BLOCKS, 1))  # of node pairs
LATEST = (2, 4, 7, 10, 14)  # steps whose mean is set against the nodes before them
LINES, LEAST_LINE = 4, 0.2
TINY = 1e-6


class Readings(NamedTuple):
    """For B rows and H forecast steps."""

    level: Tensor  # [B] in units
    has_sold: Tensor  # [B]
    spread: Tensor  # [B] the typical change from step to step, as a share
    noise: Tensor  # [B] the same as a root mean square, in levels
    facts: dict[str, Tensor]  # each [B, width], scaled to about 1
    nodes: Tensor  # [B, 1 + YEARS + 1, NODES] in levels: now, in earlier years, and the cycle's profile
    coverage: Tensor  # [B, 1 + YEARS, NODES] the share of a node's steps that are known
    lines: Tensor  # [B, LINES] logs: where straight lines through the nodes end, and how they rise
    bases: dict[str, Tensor]  # each [B, width, H] logs
    matches: Tensor  # [B, 3, YEARS, H] in levels: the same weekday, the same date, and the steps around them
    matched: Tensor  # [B, 4, YEARS, H] the share of those that is known, and of a wider span


class Scale(NamedTuple):
    """Each [B]."""

    level: Tensor
    pull: Tensor  # towards 1, of every ratio: much for a row that rarely sells, hardly any for a busy one

    def ratio(self, units: Tensor, expected: Tensor) -> Tensor:
        """`units` [B, ...] against `expected` levels."""
        level, pull = (each.view(-1, *[1] * (units.ndim - 1)) for each in self)
        return (units / level + pull) / (expected + pull)

    def of_profile(self, sums: Tensor) -> Tensor:
        return self.ratio(sums.real, sums.imag / self.level[:, None, None])


def read(graph: Rows, rows: Tensor, seed: Tensor, ahead: Tensor, fallback: Tensor) -> Readings:
    """`ahead` [B, H] counts from the seed. `fallback` [B] is the level of a row with no history."""
    rhythm, cycle, edges = graph.rhythm, graph.step.cycle, graph.rhythm.edges
    ends = seed[:, None] - pad(graph.lags[seed, :, 0], (1, 0))  # the seed, now and in earlier years
    sums = -graph.totals.before(rows, ends[..., None] - edges).diff()  # [B, 1 + YEARS, NODES] units and steps
    scale, zeros, facts = _scale(graph, rows, seed, sums[:, 0], fallback)

    target = seed[:, None] + ahead  # [B, H]
    profiles = scale.of_profile(profile(graph.cycle, rows, seed, target, rhythm.cycles))  # [B, spans, H]
    last = target - (ahead // cycle + 1) * cycle
    last = graph.totals.between(rows, last, last + 1)[:, None]
    years, matches, matched = _earlier_years(graph, rows, seed, target, scale)
    bases = years | {
        "cycle": profiles.log(),
        "minor cycle": scale.of_profile(profile(graph.minor, rows, seed, target, rhythm.steady)).log(),
        "last cycle": scale.ratio(last.real, last.imag).log(),
    }

    singles = scale.of_profile(profile(graph.cycle, rows, seed, seed[:, None] - edges[1 : SINGLES + 1], rhythm.steady))
    nodes = torch.cat([scale.ratio(sums.real, sums.imag), pad(singles, (0, NODES - SINGLES), value=1)], 1)
    logs, known = nodes.log(), sums.imag > 0
    recent = graph.recent(rows, seed, rhythm.noise) / scale.level[:, None]
    changes = torch.stack([_change(recent, 1), _change(recent, cycle)], 1).clamp(min=LEAST_SPREAD)
    spread = changes.amin(1).clamp(max=1)
    noise = recent.diff().square().nanmean(1).nan_to_num(0).sqrt().maximum(spread)
    idle = ((recent > 0).flip(1).cumsum(1).eq(0) & (recent.flip(1) == 0)).sum(1)  # zeros since the last sale
    has_sold = graph.sales.before(rows, seed).imag > 0
    lines, misfit = _lines(nodes[:, 0], sums.imag[:, 0], edges)
    facts |= {
        "calm": (misfit / spread[:, None]).asinh() * 2,
        "latest": (_latest(scale, sums[:, 0]) / spread[:, None]).asinh(),
        "changes": changes.log() + 1.5,
        "noise": (noise / spread).log()[:, None],
        "sales missed": torch.stack([idle, idle * (1 - zeros)], 1).log1p() / 2,
        "year repeats": agreement(logs[:, :YEARS], logs[:, 1:-1], known[:, :YEARS] & known[:, 1:]).flatten(1),
        "cycle repeats": agreement(logs[:, 0], logs[:, -1], known[:, 0])[:, :1],
        "cycle size": (logs[:, -1, :SINGLES].std(1, keepdim=True) / spread[:, None]).asinh(),
    }
    return Readings(
        scale.level, has_sold, spread, noise, facts, nodes, sums.imag / edges.diff(), lines, bases, matches, matched
    )


def agreement(first: Tensor, second: Tensor, known: Tensor) -> Tensor:
    """[..., 3] how far two rows of nodes [..., NODES] move alike, from -2 to 2, for each size of node."""
    pairs = known[..., 1:] & known[..., :-1]
    first, second = first.diff() * pairs, second.diff() * pairs
    return 4 * ((first * second) @ BANDS) / ((first.square() + second.square()) @ BANDS + TINY)


def _scale(
    graph: Rows, rows: Tensor, seed: Tensor, nodes: Tensor, fallback: Tensor
) -> tuple[Scale, Tensor, dict[str, Tensor]]:
    """Also the share of zeros [B], and facts about the row's whole past."""
    rhythm, edges = graph.rhythm, graph.rhythm.edges
    firsts = seed[:, None] - torch.tensor([int(edges[SINGLES + BLOCKS]), rhythm.reach(graph.step)])  # lately; ever
    totals, sales = (sums.between(rows, firsts, seed[:, None]) for sums in (graph.totals, graph.sales))  # [B, 2]
    sold, seen = sales.imag[:, 1], totals.imag[:, 1]
    sale = torch.where(sold > 0, (sales.real[:, 1] / sold.clamp(min=1)).exp(), fallback.clamp(max=1))  # a typical one

    recency = 0.5 ** (edges[:-1] / rhythm.half_life)
    weights = recency + LONG_MEMORY * (recency * edges.diff()).sum() / edges[-1]
    mean, weight = totals.real[:, 1] / seen.clamp(min=1), nodes.imag @ weights
    # A run of zeros proves little, so allow for a part of one more sale.
    least = torch.maximum(PART_OF_A_SALE * sale / (seen + 1), LEAST_LEVEL * mean)
    level = torch.where(seen > 0, torch.where(weight > 0, nodes.real @ weights / weight, mean).maximum(least), fallback)

    zeros = 1 - (sales.imag + PART_OF_A_SALE) / (totals.imag + PART_OF_A_SALE)  # [B, 2]
    pull = PART_OF_A_SALE * zeros[:, 0] * (sale / level).clamp(max=1 / (1 - zeros[:, 0])) + LEAST_PULL
    facts = {
        "zeros": 2 * zeros,
        "sale": (sale / level).log()[:, None] / 2,
        "long level": ((totals.real / level[:, None] + 1) / (totals.imag + 1)).log(),
        "history": torch.stack([seen.log1p() / 3, sold.log1p() / 3, (seen == 0).float()], 1),
    }
    return Scale(level, pull), zeros[:, 1], facts


def _earlier_years(
    graph: Rows, rows: Tensor, seed: Tensor, target: Tensor, scale: Scale
) -> tuple[dict[str, Tensor], Tensor, Tensor]:
    """The bases that earlier years give, and `matches` and `matched` as in `Readings`."""
    rhythm, step = graph.rhythm, graph.step
    weekday, date = (target[:, None, None] - graph.lags[target].permute(0, 3, 2, 1)).unbind(1)  # [B, YEARS, H]
    widths = torch.tensor([1, 1, rhythm.near, rhythm.wide])[:, None, None]
    first, limit = torch.stack([weekday, date, weekday, weekday], 1) - widths // 2, seed[:, None, None, None]
    then = graph.totals.between(rows, first.minimum(limit), (first + widths).minimum(limit))  # [B, 4, YEARS, H]
    wide, (units, steps) = scale.ratio(then.real[:, 3], then.imag[:, 3]), (then.real[:, :3], then.imag[:, :3])

    usual = torch.ones_like(units)
    if step.cycle < step.year:  # otherwise the profile is the year itself, and must not be taken out
        at = torch.cat([target, date.flatten(1)], 1)
        found = scale.of_profile(profile(graph.cycle, rows, seed, at, rhythm.steady)).view(len(rows), 1 + YEARS, -1)
        usual[:, 0], usual[:, 1] = found[:, :1], found[:, 1:]
    surprises = scale.ratio(units, steps * usual * wide[:, None]).log()
    matches = units / (steps.clamp(min=1) * scale.level[:, None, None, None])
    matches[:, 1:] *= usual[:, :1] / usual[:, 1:].clamp(min=LEAST_PROFILE)
    names = ("weekday years ago", "date years ago", "steps around years ago")
    return {"years ago": wide.log(), **dict(zip(names, surprises.unbind(1), strict=True))}, matches, then.imag / widths


def _lines(nodes: Tensor, steps: Tensor, edges: Tensor) -> tuple[Tensor, Tensor]:
    """Lines in units through the newer nodes and through all, and how far the older nodes lie from each [B, 2]."""
    age, place = (edges[1:] + edges[:-1]) / 2, torch.arange(NODES)
    weights = steps[:, None] * torch.stack([place < SINGLES + BLOCKS, place < NODES])  # [B, 2, NODES]
    weights = weights / (weights.sum(-1, keepdim=True) + TINY)
    away, middle = age - (weights * age).sum(-1, keepdim=True), (weights * nodes[:, None]).sum(-1, keepdim=True)
    slope = (weights * away * nodes[:, None]).sum(-1, keepdim=True) / (
        (weights * away.square()).sum(-1, keepdim=True) + 1
    )
    line = (middle + slope * away).clamp(min=LEAST_LINE * middle + TINY)
    misfit = (weights * (nodes[:, None] / line).log().square())[..., SINGLES:].sum(-1).sqrt()
    end, rise = line[..., 0], (line[..., 0] / line[..., SINGLES + 1]).log()
    return torch.cat([end.log() * (middle[..., 0] > 0), rise], 1), misfit


def _latest(scale: Scale, sums: Tensor) -> Tensor:
    """[B, LATEST] the log of the last few steps' sales against those of the nodes before the single steps."""
    latest, before = (
        sums.cumsum(1)[:, torch.tensor(LATEST) - 1],
        sums[:, SINGLES : SINGLES + BLOCKS].sum(1, keepdim=True),
    )
    return (scale.ratio(latest.real, latest.imag) / scale.ratio(before.real, before.imag)).log()


def _change(recent: Tensor, lag: int) -> Tensor:
    """The mean change over `lag` steps as a share of the two values, which no single large value can sway."""
    later, earlier = recent[:, lag:], recent[:, :-lag]
    shares = 2 * (later - earlier).abs() / (later + earlier)
    return (shares.nansum(1) + PRIOR_SPREAD) / ((shares == shares).sum(1) + 1)
