"""GNBAN: a graph encoder, queries that attend to past sales, and bases whose terms multiply to the forecast."""

from typing import NamedTuple

import torch
from torch import Tensor, nn

from gnban_rdl.forecasters.gnban.default.design import ABSENT, HEADS, QUERIES, Design, bounded, capped, residual
from gnban_rdl.forecasters.gnban.default.encoder import Encoded, Encoder
from gnban_rdl.forecasters.gnban.default.named import NamedLinear
from gnban_rdl.forecasters.gnban.default.readings import LINES
from gnban_rdl.forecasters.gnban.default.rhythm import NODES, YEARS
from gnban_rdl.forecasters.gnban.default.steps import Steps
from gnban_rdl.forecasters.gnban.default.windows import SHAPES, Layout, Window, squash

CHANNELS = ("now", *(f"{years} years ago" for years in range(1, YEARS + 1)), "cycle")  # of a sales node
EARLIER = slice(1, 1 + YEARS)  # among those
QUIET_START = 0.05  # the last layers begin this small, so that the untrained forecast is the level
TINY = 1e-6


class Forecast(NamedTuple):
    """Logs are against the window's level."""

    trend: Tensor  # [B, H]
    seasonal: Tensor
    generic: Tensor
    trust: Tensor  # [B, 1] the power to which the drivers' effect is taken; positive, so that its signs hold
    log_mean: Tensor  # [B, H]
    shape: Tensor  # [B, H, LEVELS] the distribution's knots, in means
    attention: Tensor  # [B, QUERIES, N]
    years: Tensor  # [B, HEADS] how the horizon compared with the steps before it, in earlier years


class Network(nn.Module):
    ages: Tensor  # [QUERIES, N]

    def __init__(self, layout: Layout, design: Design, head: str = "gnban") -> None:
        super().__init__()
        self.design, self.head = design, head
        bases = {
            "readings": len(HEADS) * len(CHANNELS) * len(QUERIES),
            "gaps": len(HEADS) - 1,
            "lines": LINES,
            "constant": 1,
        }
        self.encoder = Encoder(layout, design)
        self.queries = nn.Linear(design.width, len(QUERIES) * (design.node_width + NODES))
        self.from_readings = NamedLinear(bases, design.width)
        self.read_hidden = residual(design.width)
        self.trend = NamedLinear(
            design.width, {name: size * len(SHAPES) for name, size in bases.items()} | {"trust": 1}
        )
        self.steps = Steps(layout, design)
        ages = torch.tensor(design.query_ages)[:, None] * torch.arange(NODES) / NODES
        self.register_buffer("ages", ages, persistent=False)
        with torch.no_grad():
            for layer in self._last_layers():
                layer.weight *= QUIET_START
                layer.bias.zero_()

    def forward(self, window: Window, attends: Tensor | None = None) -> Forecast:
        """`attends` [B, 1] is 0 for the windows that go without attention, as all do under `base-graph`."""
        attends = torch.full_like(window.spread, self.head != "base-graph") if attends is None else attends
        encoded = self.encoder(window, attends)
        attention, mix = self._attend(window, encoded, attends), encoded.mix
        with torch.autocast(mix.device.type, enabled=False):  # a steady series' percents would drown in bfloat16
            values = (mix @ window.values.flatten(2)).view(len(mix), -1, NODES)  # [B, HEADS * CHANNELS, N]
            readings = (values @ attention.mT + TINY).log().unflatten(1, (len(HEADS), -1))  # [B, HEADS, CHANNELS, Q]
            bases = (mix @ window.bases.flatten(2)).unflatten(2, window.bases.shape[2:])  # [B, HEADS, H, bases]
            gaps = (mix[:, 1:, 1:] @ window.gaps[..., None])[..., 0]  # [B, HEADS - 1]

        # The trend starts from the first query's mean, and each reading may bend it in each of SHAPES.
        design, constants = self.design, torch.cat([readings.flatten(1), gaps, window.lines, window.spread], 1)
        series = encoded.series + self.from_readings(squash(constants / window.spread))
        series = series + self.read_hidden(series)
        coefficients, trust = self.trend(series).float().tensor_split([-1], 1)
        constants = bounded(constants, design.largest_basis)
        bends = (coefficients.unflatten(1, (-1, len(SHAPES))) * constants[..., None]).sum(1)  # [B, SHAPES]
        trend = readings[:, 0, 0, :1] + capped(
            design.gain * (window.shapes * bends[:, None]).mean(-1), design.largest_rise
        )
        trend = trend * window.has_sold  # or it has no sales to read, and keeps its level

        # An earlier year says how the step compared with the steps that now lie just before the seed.
        yearly = readings[..., QUERIES.index("year")]  # [B, HEADS, CHANNELS]
        years, others, known = bases.tensor_split([YEARS, -YEARS], -1)
        years = years - yearly[:, :, None, EARLIER] * known
        bases = torch.cat([years, others], -1).transpose(1, 2).flatten(2)
        trust = (design.gain * trust.tanh()).exp()
        drivers, growth = (
            trust * window.drivers,
            bounded(yearly[:, 0, :1] - yearly[:, 0, EARLIER], design.largest_growth),
        )
        seasonal, generic, shape = self.steps(window, series, bases, trend, growth, drivers, attends)
        years = years.detach().sum((2, 3)) / known.detach().sum((2, 3)).clamp(min=1)
        return Forecast(trend, seasonal, generic, trust, trend + seasonal + generic + drivers, shape, attention, years)

    def hidden_matrices(self) -> list[Tensor]:
        """The weights that Muon trains."""
        outer = (*self._last_layers(), self.encoder.group_scores, self.encoder.node_entry, self.encoder.from_attributes)
        return [layer.weight for layer in self.modules() if isinstance(layer, nn.Linear) and layer not in outer]

    def _last_layers(self) -> tuple[nn.Linear, ...]:
        return self.queries, self.trend, self.steps.exit

    def _attend(self, window: Window, encoded: Encoded, attends: Tensor) -> Tensor:
        """[B, QUERIES, N]. Without attention each query keeps fixed weights, which fall with age."""
        queries = self.queries(encoded.series).unflatten(1, (len(QUERIES), -1))
        by_content, by_lag = queries.tensor_split([-NODES], 2)
        scores = (by_content @ encoded.nodes.mT + by_lag).float()
        if self.head == "gnban-3q":  # the trend's queries become one
            scores = torch.cat([scores[:, :1].expand_as(scores[:, 1:]), scores[:, -1:]], 1)
        absent = ~window.present & window.present.any(1, keepdim=True)
        return (scores * attends[..., None] + self.ages + (window.recency + absent * ABSENT)[:, None]).softmax(-1)
