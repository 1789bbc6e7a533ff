"""The network of the GNBAN paper: log1p sales, 22 bases and a Huber loss."""

import torch
from torch import Tensor, nn
from torch.nn.functional import huber_loss, softplus

from gnban_rdl.forecasters.gnban.graph.graph import Window
from gnban_rdl.forecasters.gnban.graph.schema import Schema
from gnban_rdl.forecasters.gnban.network.encoder import GraphEncoder, SeriesEncoder
from gnban_rdl.forecasters.gnban.network.heads import BasisAttention, attended, mlp
from gnban_rdl.forecasters.gnban.network.network import Forecast, Network, node_features
from gnban_rdl.forecasters.gnban.settings import PaperSettings

PERIODS = (7, 7 / 2, 7 / 3, 14, 28)
BLOCKS = {"trend": 4, "seasonal": 2 * len(PERIODS), "generic": 8}


class PaperNetwork(Network):
    fixed_bases: Tensor

    def __init__(self, schema: Schema, settings: PaperSettings, head: str) -> None:
        super().__init__()
        self.schema, self.past = schema, settings.neighbours
        width, node_width, attends = settings.width, settings.node_width, head != "base-graph"
        lags = torch.arange(self.past, 0, -1)
        self.node_lags = torch.stack([lags, lags], 1)
        self.series = SeriesEncoder(schema.static, width)
        self.encoder = GraphEncoder(1 + len(schema.numeric), schema.labelled, lags, width, node_width, attends)
        self.direct = None if attends else mlp(width, width, schema.horizon)
        if attends:
            self.attention = BasisAttention(BLOCKS, width, node_width, shared=head == "gnban-3q")
            steps = torch.arange(1, schema.horizon + 1)[:, None]
            angle = 2 * torch.pi * steps / torch.tensor(PERIODS)
            trend = (steps / schema.horizon) ** torch.arange(BLOCKS["trend"])
            self.register_buffer("fixed_bases", torch.cat([trend, angle.sin(), angle.cos()], 1), persistent=False)
            self.generic_bases = nn.Parameter(torch.randn(schema.horizon, BLOCKS["generic"]) * 0.1)

    def forward(self, window: Window) -> Tensor:
        known = ~window.target.isnan()
        errors = huber_loss(self.log_sales(window)[0], window.target.nan_to_num().log1p(), reduction="none")
        return (errors * known).mean()

    def forecast(self, window: Window, explain: bool = False) -> Forecast:
        log_sales, parts, attention = self.log_sales(window, explain)
        return Forecast(log_sales.expm1(), parts=parts, attention=attention)

    def log_sales(self, window: Window, explain: bool = False) -> tuple[Tensor, dict[str, Tensor], dict[str, Tensor]]:
        """The forecast of log1p sales [B, H], its parts, and with `explain` what each part attended to."""
        sales = (window.sales.log1p() - self.schema.sales.mean) / self.schema.sales.std  # [B, 1, N]
        present = ~sales[:, 0].isnan()
        numbers = torch.cat([sales, window.numeric[..., : self.past]], 1).nan_to_num_()
        nodes = node_features(numbers, window.labels[..., : self.past], window.members)
        summary, sales = self.encoder(self.series(window.codes, window.numbers), nodes, present)
        if self.direct is not None:
            return softplus(self.direct(summary).float()), {}, {}
        coefficients, attention = self.attention(summary, sales, present)
        terms = coefficients[:, None] * torch.cat([self.fixed_bases, self.generic_bases], 1)  # [B, H, bases]
        parts = {name: block.sum(-1) for name, block in zip(BLOCKS, terms.split([*BLOCKS.values()], -1), strict=True)}
        blocks = attended(attention * (terms.abs().mean(1)[..., None] + 1e-9), present, BLOCKS) if explain else {}
        return softplus(terms.sum(-1)), parts, blocks
