"""Every average that the default recipe takes over a window's history, as the columns of one matrix."""

from typing import NamedTuple

import torch
from torch import Tensor, nn

from gnban_rdl.data.step import Step


class Rhythm(NamedTuple):
    nodes: tuple[int, ...]  # the steps in each sales node, newest first
    spans: tuple[int, ...]  # of the trailing means
    half_life: float  # of the level
    long_memory: float  # every step's least weight in the level, so that a pause in sales does not take it to zero
    cycle: int  # steps in a week, or 1


REACH = 3  # steps either side whose known values act on a step
RHYTHMS = {
    "day": Rhythm((1,) * 14 + (7,) * 10 + (14,) * 24, (1, 3, 7, 14, 28, 56, 112, 182, 364), 14, 0.015, 7),
    "week": Rhythm((1,) * 13 + (4,) * 13, (1, 2, 3, 4, 6, 9, 13, 26, 52), 4, 0.003, 1),
    "month": Rhythm((1,) * 12 + (3,) * 8, (1, 2, 3, 6, 12, 24), 3, 0.015, 1),
}


class Pooling(nn.Module):
    weights: Tensor  # [L, averages]
    totals: Tensor  # [averages]
    level: Tensor  # [L] the weights of the level
    positions: Tensor  # [L] from 1
    newest: Tensor  # [N] each node's last step
    ahead: Tensor  # [H] from 0
    weekdays: Tensor  # [REACH + H] columns of the weekday averages

    def __init__(self, step: Step, horizon: int) -> None:
        super().__init__()
        rhythm, year = RHYTHMS[step], step.year
        self.past, self.cycle = sum(rhythm.nodes), rhythm.cycle
        sizes = torch.tensor(rhythm.nodes)
        oldest = sizes.cumsum(0)
        self.node_lags = torch.stack([oldest, oldest - sizes + 1], 1).flip(0)

        lag = torch.arange(self.past, 0, -1)[:, None]  # [L, 1]
        spans = torch.tensor(rhythm.spans)
        distance = lag + torch.arange(horizon)  # [L, H] from a past step to a forecast step
        same_weekday = (lag + torch.arange(self.cycle)) % self.cycle == 0

        def recent(lag: Tensor) -> Tensor:
            return 0.5 ** ((lag - 1) / rhythm.half_life) * (lag > 0) * (lag <= self.past - year)

        blocks = {
            "nodes": (lag <= self.node_lags[:, 0]) & (lag >= self.node_lags[:, 1]),
            "spans": lag <= spans,
            "spans_last_year": (lag > year) & (lag <= year + spans[spans <= self.past - year]),
            "level_last_year": recent(lag - year),
            "weekday": same_weekday,
            "weekday_lately": same_weekday * 0.5 ** (lag / (3 * rhythm.half_life)),
            "around_last_year": (1 - (distance - year).abs() / (self.cycle + 1)).clamp(min=0),
        }
        self.sizes = {name: block.shape[1] for name, block in blocks.items()}
        weights = torch.cat([block.float() for block in blocks.values()], 1)
        buffers = {
            "weights": weights,
            "totals": weights.sum(0).clamp(min=1e-3),
            "level": recent(lag)[:, 0] + rhythm.long_memory,
            "positions": torch.arange(1.0, self.past + 1),
            "newest": self.past - self.node_lags[:, 1],
            "ahead": torch.arange(horizon),
            "weekdays": torch.arange(-REACH, horizon) % self.cycle,
        }
        for name, buffer in buffers.items():
            self.register_buffer(name, buffer, persistent=False)

    def forward(self, values: Tensor, seen: Tensor) -> tuple[Tensor, Tensor]:
        """The weighted sums and counts [..., averages] of values [..., L] that are zero where not `seen`."""
        return (values @ self.weights).float(), (seen @ self.weights).float()

    def named(self, averages: Tensor) -> dict[str, Tensor]:
        return dict(zip(self.sizes, averages.split(list(self.sizes.values()), -1), strict=True))
