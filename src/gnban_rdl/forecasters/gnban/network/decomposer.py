"""The default recipe's learned layers: the graph encoder, a query per basis, and the log of each part."""

from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn.functional import dropout, embedding, pad, softplus

from gnban_rdl.forecasters.gnban.graph.graph import Window
from gnban_rdl.forecasters.gnban.graph.schema import Schema
from gnban_rdl.forecasters.gnban.network.encoder import GraphEncoder, SeriesEncoder
from gnban_rdl.forecasters.gnban.network.features import Inputs
from gnban_rdl.forecasters.gnban.network.heads import BasisAttention, mlp
from gnban_rdl.forecasters.gnban.settings import DefaultSettings
from gnban_rdl.forecasters.protocol import QUANTILES

TREND_BASES, GENERIC_BASES = 3, 2
EVENT_SHIFTS = (-1, 0, 0, 1, 2)  # an event acts on the step after it, on its own and on the two before
EVENT_MEMORY = 28  # steps whose mean events count as usual
ATTRIBUTE_WIDTH = 16
SHARED_GAIN, OWN_GAIN = 2.0, 0.1  # the coefficients that all series share learn faster than a series' own
NO_TRUST, FULL_TRUST = 10_000, 500_000  # cells of data between which a series' own coefficients are phased in
CYCLE_PRIOR = 0.75  # the share of a series' own cycle that is expected to repeat


class Decomposition(NamedTuple):
    coefficients: Tensor  # [B, bases]
    bases: list[Tensor]  # trend and generic [bases, H], seasonal and drivers [B, bases, H]
    logs: Tensor  # [B, 4, H] of the blocks, in spreads
    driver_terms: Tensor  # [B, driver bases, H]
    context: Tensor  # [B, H, step width]
    attention: Tensor | None  # [B, bases, N]


class Decomposer(nn.Module):
    trend_bases: Tensor
    prior: Tensor

    def __init__(self, schema: Schema, settings: DefaultSettings, head: str, example: Inputs, lags: Tensor) -> None:
        super().__init__()
        self.settings, self.horizon = settings, schema.horizon
        self.trust = min(1, max(0, schema.cells - NO_TRUST) / (FULL_TRUST - NO_TRUST))
        self.events = sum(feature.known for feature in schema.labelled) if settings.drivers else 0
        width, node_width, step_width = settings.width, settings.node_width, settings.step_width
        words = sum(len(feature.vocabulary) for feature in schema.labelled)
        seasonal, event_bases = example.seasonal.shape[1], self.events * len(EVENT_SHIFTS)
        drivers = example.drivers.flatten(1, 2).shape[1] + event_bases
        self.blocks = {"trend": TREND_BASES, "generic": GENERIC_BASES, "seasonal": seasonal, "drivers": drivers}
        bases, attends = sum(self.blocks.values()), head != "base-graph"

        self.series = SeriesEncoder(schema.static, ATTRIBUTE_WIDTH)
        self.entry = nn.Linear(ATTRIBUTE_WIDTH + example.summary.shape[1], width)
        self.deepen = mlp(width, 2 * width, width)
        self.encoder = GraphEncoder(example.nodes.shape[2] - words, schema.labelled, lags, width, node_width, attends)
        self.attention = BasisAttention(self.blocks, width, node_width, head == "gnban-3q") if attends else None
        self.own = nn.Parameter(torch.zeros(width, bases))

        progress = torch.arange(schema.horizon) / schema.horizon
        trend = torch.stack([progress**0, 2 * progress - 1, (-6 * progress).exp()])
        self.register_buffer("trend_bases", trend, persistent=False)
        self.generic_bases = nn.Parameter(0.1 * torch.randn(GENERIC_BASES, schema.horizon))
        self.event_bases = nn.Parameter(0.02 * torch.randn(words, len(EVENT_SHIFTS)))
        prior = torch.zeros(bases)
        prior[TREND_BASES + GENERIC_BASES] = CYCLE_PRIOR * (settings.last_year or schema.step == "day")
        prior[bases - event_bases :] = 1
        self.register_buffer("prior", prior, persistent=False)
        self.shared = nn.Parameter(torch.zeros(bases))

        # A step's context lets a driver act more on some days than on others, and sets the quantiles.
        self.step_series = nn.Linear(width, step_width)
        self.step_bases = nn.Linear(bases, step_width, bias=False)
        self.step_deepen = nn.Linear(step_width, step_width)
        self.bend = nn.Parameter(torch.zeros(drivers, step_width))
        self.gaps = nn.Parameter(torch.zeros(step_width + 2, len(QUANTILES)))

        with torch.no_grad():
            self.encoder.numbers.weight.normal_(std=0.4)
            for table in (self.series.categories.emb, *self.encoder.labels.embs):
                table.weight.zero_()  # so that a rare word stays close to the unknown slot

    def forward(self, window: Window, inputs: Inputs) -> Decomposition:
        rate = self.settings.dropout * self.training
        hidden = torch.rand_like(window.codes, dtype=torch.float32) < 3 * rate if rate else False
        attributes = self.series(window.codes.masked_fill(window.codes.lt(0) | hidden, -1), window.numbers)
        series = self.entry(torch.cat([attributes, dropout(inputs.summary, rate / 2)], 1))
        summary, sales = self.encoder(series + self.deepen(series), inputs.nodes, inputs.present)
        summary = dropout(summary, rate)
        own, attention = summary @ self.own, None
        if self.attention:
            retrieved, attention = self.attention(summary, sales, inputs.present)
            own = own + retrieved
        coefficients = self.prior + SHARED_GAIN * self.shared + OWN_GAIN * self.trust * own.float()  # [B, bases]

        generic = self.generic_bases - self.generic_bases.mean(1, keepdim=True)
        drivers = torch.cat([inputs.drivers.flatten(1, 2), *self._event_bases(window)], 1)
        bases = [self.trend_bases, generic, inputs.seasonal, drivers]
        context = self._context(summary, bases, rate)
        for_trend, for_generic, for_season, for_drivers = coefficients[..., None].split(list(self.blocks.values()), 1)
        bends = (context @ self.bend.T).mT * (OWN_GAIN * self.trust)
        driver_terms = (for_drivers + bends) * drivers
        terms = [for_trend * self.trend_bases, for_generic * generic, for_season * inputs.seasonal, driver_terms]
        logs = torch.stack([block.sum(1) for block in terms], 1)
        return Decomposition(coefficients, bases, logs, driver_terms, context, attention)

    def offsets(self, context: Tensor, log_factor: Tensor) -> Tensor:
        """[B, H, levels] the quantiles' distances from the mean, in spreads. Their gaps are positive: none cross."""
        raw = (context @ self.gaps[2:]).float() + log_factor[..., None] * self.gaps[0] + self.gaps[1]
        ladder = pad(softplus(raw[..., 1:] - 1).cumsum(-1), (1, 0))
        return ladder - ladder[..., len(QUANTILES) // 2, None] + 0.3 * raw[..., :1]

    def _context(self, summary: Tensor, bases: list[Tensor], rate: float) -> Tensor:
        trend, generic, seasonal, drivers = bases
        for_shapes, for_rest = self.step_bases.weight.tensor_split([TREND_BASES + GENERIC_BASES], 1)
        kept = dropout(torch.ones_like(seasonal[..., :1]), 1.5 * rate)  # or it learns single dates by heart
        first = torch.cat([seasonal * kept, drivers], 1).mT @ for_rest.T  # [B, H, step width]
        first = first + (self.step_series(summary)[:, None] + torch.cat([trend, generic]).T @ for_shapes.T)
        return self.step_deepen(first.relu_()).relu_()

    def _event_bases(self, window: Window) -> list[Tensor]:
        """For each known categorical column [B, shifts, H], against its mean over the recent past."""
        bases = []
        for labels in window.labels[:, : self.events, -self.horizon - EVENT_MEMORY :].unbind(1):
            values = (embedding(labels, window.members) @ self.event_bases).mT.float()  # [B, shifts, memory + H]
            values = pad(values - values[..., :EVENT_MEMORY].mean(-1, keepdim=True), (0, max(EVENT_SHIFTS)))
            rows = zip(values.unbind(1), EVENT_SHIFTS, strict=True)
            bases.append(torch.stack([row.narrow(1, EVENT_MEMORY + shift, self.horizon) for row, shift in rows], 1))
        return bases
