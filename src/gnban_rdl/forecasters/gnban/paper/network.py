"""The network of the GNBAN paper: log1p sales, 22 bases and a Huber loss."""

from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn.functional import huber_loss, softplus

from gnban_rdl.forecasters.gnban.paper.attention import BasisAttention, attended
from gnban_rdl.forecasters.gnban.paper.encoder import GraphEncoder, SeriesEncoder
from gnban_rdl.forecasters.gnban.paper.graph import Window
from gnban_rdl.forecasters.gnban.paper.schema import Schema
from gnban_rdl.forecasters.gnban.paper.settings import PaperSettings

PERIODS = (7, 7 / 2, 7 / 3, 14, 28)  # steps
BLOCKS = {"trend": 4, "seasonal": 2 * len(PERIODS), "generic": 8}
GENERIC_SPREAD = 0.1
LEAST_WEIGHT = 1e-9  # of a basis in its block's attention


class Forecast(NamedTuple):
    log_sales: Tensor  # [B, H] of log1p sales
    parts: dict[str, Tensor]  # [B, H] before the softplus
    attention: dict[str, Tensor]  # [B, N]


class PaperNetwork(nn.Module):
    fixed_bases: Tensor

    def __init__(self, schema: Schema, settings: PaperSettings, head: str) -> None:
        super().__init__()
        self.schema, width, attends = schema, settings.width, head != "base-graph"
        self.series = SeriesEncoder(schema, width)
        self.encoder = GraphEncoder(schema, settings, attends)
        if not attends:
            self.direct = nn.Sequential(nn.Linear(width, width), nn.ReLU(), nn.Linear(width, schema.horizon))
            return
        self.attention = BasisAttention(BLOCKS, width, settings.node_width, shared=head == "gnban-3q")
        steps = torch.arange(1, schema.horizon + 1)[:, None]
        angle = 2 * torch.pi * steps / torch.tensor(PERIODS)
        trend = (steps / schema.horizon) ** torch.arange(BLOCKS["trend"])
        self.register_buffer("fixed_bases", torch.cat([trend, angle.sin(), angle.cos()], 1), persistent=False)
        self.generic_bases = nn.Parameter(torch.randn(schema.horizon, BLOCKS["generic"]) * GENERIC_SPREAD)

    def forward(self, window: Window) -> Tensor:
        known = ~window.target.isnan()
        errors = huber_loss(self.forecast(window).log_sales, window.target.nan_to_num().log1p(), reduction="none")
        return (errors * known).mean()

    def forecast(self, window: Window, explain: bool = False) -> Forecast:
        """With `explain`, also what each part attended to."""
        summary, context = self.encoder(self.series(window), window)
        if context is None:
            return Forecast(softplus(self.direct(summary).float()), {}, {})
        coefficients, attention = self.attention(summary, context)
        terms = coefficients[:, None] * torch.cat([self.fixed_bases, self.generic_bases], 1)  # [B, H, bases]
        parts = {name: block.sum(-1) for name, block in zip(BLOCKS, terms.split([*BLOCKS.values()], -1), strict=True)}
        blocks = {}
        if explain:
            blocks = attended(attention * (terms.abs().mean(1)[..., None] + LEAST_WEIGHT), context.present, BLOCKS)
        return Forecast(softplus(terms.sum(-1)), parts, blocks)
