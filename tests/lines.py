"""A straight line to learn, for the tests of the trainer."""

from typing import NamedTuple

import torch
from torch import Tensor, nn

from gnban_rdl.forecasters.gnban.training.settings import Settings
from gnban_rdl.forecasters.gnban.training.trainer import Plan

CPU = torch.device("cpu")
SETTINGS = Settings(batch_size=16, learning_rate=0.05, weight_decay=0.1, precision="float32")


class Points(NamedTuple):
    x: Tensor
    y: Tensor


class Line(nn.Module):
    def __init__(self):
        super().__init__()
        with torch.random.fork_rng([]):
            torch.manual_seed(0)
            self.hidden, self.out, self.unused = nn.Linear(3, 8), nn.Linear(8, 1), nn.Parameter(torch.ones(2))

    def forward(self, batch):
        hidden = nn.functional.dropout(self.hidden(batch.x), 0.1, self.training)
        return (self.out(hidden)[:, 0] - batch.y).square().mean()


def draw(count):
    return [Points(x, 3 * x.sum(1)) for x in torch.randn(count, SETTINGS.batch_size, 3)]


def plan(batches=lambda _: draw(10)):
    return Plan(4, 40, batches)
