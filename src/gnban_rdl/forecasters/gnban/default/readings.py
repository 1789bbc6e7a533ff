"""What is read from one row of the graph, a series or a group alike, for a forecast from a seed.

Everything is relative to the row's own level, and nothing at or after the seed is read.
"""

from typing import NamedTuple

import torch
from torch import Tensor

from gnban_rdl.forecasters.gnban.default.graph import Rows, profile
from gnban_rdl.forecasters.gnban.default.rhythm import BLOCKS, NODES, SINGLES, YEARS

LONG_MEMORY = 0.04  # the share of the level that comes from all the nodes, so that a pause does not take it to zero
LEAST_SPREAD, PRIOR_SPREAD = 0.01, 0.2
BANDS = torch.block_diag(torch.ones(SINGLES - 1, 1), torch.ones(BLOCKS, 1), torch.ones(BLOCKS, 1))  # of node pairs


class Readings(NamedTuple):
    """For B rows and H forecast steps."""

    level: Tensor  # [B] in units
    spread: Tensor  # [B] the typical change from step to step, as a share
    noise: Tensor  # [B] the same as a root mean square, in levels
    facts: dict[str, Tensor]  # each [B, width]
    nodes: Tensor  # [B, 1 + YEARS + 1, NODES] in levels: now, in earlier years, and the cycle's profile
    coverage: Tensor  # [B, 1 + YEARS, NODES] the share of a node's steps that are known
    bases: dict[str, Tensor]  # each [B, width, H] logs
    matches: Tensor  # [B, 3, YEARS, H] in levels: the same weekday, the same date, and the steps around them
    matched: Tensor  # [B, 4, YEARS, H] the share of those that is known, and of a wider span


def read(graph: Rows, rows: Tensor, seed: Tensor, ahead: Tensor, fallback: Tensor) -> Readings:
    """`ahead` [B, H] counts from the seed. `fallback` [B] is the level of a row with no history."""
    rhythm, step = graph.rhythm, graph.step
    edges = rhythm.edges
    back = torch.cat([torch.zeros_like(seed)[:, None], graph.lags[seed, :, 0]], 1)
    sums = -graph.totals.before(rows, (seed[:, None] - back)[..., None] - edges).diff()  # [B, 1 + YEARS, NODES]
    units, counts = sums.real, sums.imag

    far = seed[:, None] - torch.tensor([0, int(edges[SINGLES + BLOCKS]), rhythm.reach(step)])
    ever, sales = (-sums.before(rows, far).diff().cumsum(1) for sums in (graph.totals, graph.sales))  # [B, 2]
    sold, seen = sales.imag[:, 1], ever.imag[:, 1]
    sale = torch.where(sold > 0, (sales.real[:, 1] / sold.clamp(min=1)).exp(), fallback.clamp(max=1))  # typical
    recency = 0.5 ** (edges[:-1] / rhythm.half_life)
    weights = recency + LONG_MEMORY * (recency * edges.diff()).sum() / edges[-1]
    # A run of zeros proves little, so allow for a part of one more sale.
    least = torch.maximum(0.5 * sale / (seen + 1), 0.01 * ever.real[:, 1] / seen.clamp(min=1))
    level = (units[:, 0] @ weights) / (counts[:, 0] @ weights).clamp(min=1e-6)
    level = torch.where(counts[:, 0].sum(1) > 0, level, ever.real[:, 1] / seen.clamp(min=1)).maximum(least)
    level = torch.where(seen > 0, level, fallback)

    # Every ratio is pulled towards 1 by a part of one sale: much for a row that rarely sells, hardly for a busy one.
    zeros = 1 - (sales.imag + 0.5) / (ever.imag + 0.5)  # [B, 2]
    pull = (0.5 * zeros[:, 0] * (sale / level).clamp(max=1 / (1 - zeros[:, 0])) + 0.01)[:, None, None]

    def ratio(sums: Tensor, expected: Tensor) -> Tensor:
        shape = (-1, *[1] * (sums.ndim - 1))
        return (sums / level.view(shape) + pull.view(shape)) / (expected + pull.view(shape))

    def cycle_ratio(found: Tensor) -> Tensor:
        return ratio(found.real, found.imag / level[:, None, None])

    target = seed[:, None] + ahead  # [B, H]
    lags = graph.lags[target].permute(0, 3, 2, 1)  # [B, 2, YEARS, H]
    singles = seed[:, None] - edges[1 : SINGLES + 1]
    cycle = cycle_ratio(profile(graph.cycle, rows, seed, target, rhythm.cycles))  # [B, 4, H]
    minor = cycle_ratio(profile(graph.minor, rows, seed, target, (rhythm.cycles[2],)))
    elsewhere = torch.cat([singles, (target[:, None] - lags[:, 1]).flatten(1)], 1)
    elsewhere = cycle_ratio(profile(graph.cycle, rows, seed, elsewhere, rhythm.cycles[2:3]))[:, 0]
    of_singles, of_dates = elsewhere[:, :SINGLES], elsewhere[:, SINGLES:].unflatten(1, (YEARS, -1))

    weekday, date = (target[:, None, None] - lags).unbind(1)
    widths = torch.tensor([1, 1, rhythm.near, rhythm.wide])[:, None, None]
    first = torch.stack([weekday, date, weekday, weekday], 1) - widths // 2  # [B, 4, YEARS, H]
    limit = seed[:, None, None, None]
    then = graph.totals.before(rows, (first + widths).minimum(limit)) - graph.totals.before(rows, first.minimum(limit))
    matched = then.imag / widths
    wide = ratio(then.real[:, 3], then.imag[:, 3])  # [B, YEARS, H]
    # Within a year's steps the profile is the year itself, and must not be taken out.
    usual = torch.ones_like(matched[:, :3])
    if step.cycle < step.year:
        usual[:, 0], usual[:, 1] = cycle[:, 2:3], of_dates
    surprise = ratio(then.real[:, :3], then.imag[:, :3] * usual * wide[:, None]).log()  # [B, 3, YEARS, H]
    matches = then.real[:, :3] / (then.imag[:, :3].clamp(min=1) * level[:, None, None, None])
    matches[:, 1:] *= usual[:, :1] / usual[:, 1:].clamp(min=0.2)

    last = target - (ahead // step.cycle + 1) * step.cycle
    last = graph.totals.before(rows, last + 1) - graph.totals.before(rows, last)
    bases = {
        "years ago": wide.log(),
        "weekday years ago": surprise[:, 0],
        "date years ago": surprise[:, 1],
        "steps around years ago": surprise[:, 2],
        "cycle": cycle.log(),
        "minor cycle": minor.log(),
        "last cycle": ratio(last.real, last.imag).log()[:, None],
    }

    nodes = torch.cat(
        [ratio(units, counts), torch.nn.functional.pad(of_singles, (0, NODES - SINGLES), value=1)[:, None]], 1
    )
    recent = graph.recent(rows, seed, rhythm.noise) / level[:, None]
    changes = torch.stack([_change(recent, 1), _change(recent, step.cycle)], 1)
    spread = changes.amin(1).clamp(LEAST_SPREAD, 1)
    noise = recent.diff().square().nanmean(1).nan_to_num(0).sqrt().maximum(spread)
    since = (recent > 0).flip(1).cumsum(1).eq(0).logical_and(recent.flip(1) == 0).sum(1)
    logs, known = nodes.log(), counts > 0
    facts = {
        "changes": changes.clamp(min=LEAST_SPREAD).log() + 1.5,
        "noise": (noise / spread).log()[:, None],
        "zeros": 2 * zeros,
        "sale": (sale / level).log()[:, None] / 2,
        "long level": ((ever.real / level[:, None] + 1) / (ever.imag + 1)).log(),
        "history": torch.stack([seen.log1p() / 3, sold.log1p() / 3, (seen == 0).float()], 1),
        "sales missed": torch.stack([since.log1p() / 2, (since * (1 - zeros[:, 1])).log1p() / 2], 1),
        "year repeats": agreement(logs[:, :YEARS], logs[:, 1:-1], known[:, :YEARS] & known[:, 1:]).flatten(1),
        "cycle repeats": agreement(logs[:, 0], logs[:, -1], known[:, 0])[:, :1],
        "cycle size": (logs[:, -1, :SINGLES].std(1, keepdim=True) / spread[:, None]).asinh(),
    }
    return Readings(level, spread, noise, facts, nodes, counts / edges.diff(), bases, matches, matched)


def agreement(first: Tensor, second: Tensor, known: Tensor) -> Tensor:
    """[..., 3] how far two rows of nodes [..., NODES] move alike, from -2 to 2, for each size of node."""
    pairs = known[..., 1:] & known[..., :-1]
    first, second = first.diff() * pairs, second.diff() * pairs
    return 4 * ((first * second) @ BANDS) / ((first.square() + second.square()) @ BANDS + 1e-6)


def _change(recent: Tensor, lag: int) -> Tensor:
    """The mean change over `lag` steps as a share of the two values, which no single large value can sway."""
    later, earlier = recent[:, lag:], recent[:, :-lag]
    shares = 2 * (later - earlier).abs() / (later + earlier)
    return (shares.nansum(1) + PRIOR_SPREAD) / ((shares == shares).sum(1) + 1)
