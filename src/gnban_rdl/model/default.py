"""The default network: a forecast that is its level times the factors of four blocks of bases."""

from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn.functional import pad, softplus

from gnban_rdl.forecaster import QUANTILES
from gnban_rdl.graph.graph import Window
from gnban_rdl.graph.schema import Schema
from gnban_rdl.model.encoder import GraphEncoder, SeriesEncoder
from gnban_rdl.model.features import Features
from gnban_rdl.model.heads import BasisAttention, mlp
from gnban_rdl.model.network import Forecast, Network, node_features
from gnban_rdl.settings import DefaultSettings

TREND_BASES, GENERIC_BASES = 3, 2
EVENT_SHIFTS = (-1, 0, 0, 1, 2)  # an event acts on the step after it, on its own and on the two before
GAIN = 0.1  # of a coefficient, so that the forecast starts near the level
LARGEST_LOG = 6.0


class Pass(NamedTuple):
    level: Tensor  # [B, 1]
    terms: Tensor  # [B, H, bases] of the log factor
    context: Tensor  # [B, H, step width]
    attention: Tensor
    present: Tensor


class DefaultNetwork(Network):
    trend_bases: Tensor
    levels: Tensor
    newest: Tensor

    def __init__(self, schema: Schema, settings: DefaultSettings, head: str) -> None:
        super().__init__()
        self.schema, self.settings, X = schema, settings, settings.x
        width, step_width = settings.width, settings.step_width
        self.features = Features(schema, settings)
        self.past, self.node_lags = self.features.pooling.past, self.features.pooling.node_lags
        example = self.features(_blank_window(schema, self.past))
        self.events = [feature for feature in schema.labelled if feature.known and settings.drivers]
        self.driver_bases = {feature.name: example.drivers.shape[2] for feature in schema.numeric[: self.features.known]}
        self.driver_bases |= {feature.name: len(EVENT_SHIFTS) for feature in self.events}
        seasonal, drivers = example.seasonal.shape[1] + 1, sum(self.driver_bases.values())
        blocks = {"trend": TREND_BASES, "generic": GENERIC_BASES, "seasonal": seasonal, "drivers": drivers}
        summary = example.summary.shape[1]

        self.series = SeriesEncoder(schema.static, X.get("emb", 16))
        self.entry = nn.Linear(summary + X.get("emb", 16), width)
        self.deepen = mlp(width, 2 * width, width)
        self.encoder = GraphEncoder(example.nodes.shape[1], schema.labelled, self.node_lags[:, 1], width, settings.node_width, head != "base-graph")
        self.attention = BasisAttention(blocks, width, settings.node_width, shared=head == "gnban-3q")
        self.attends = head != "base-graph"
        self.skip = nn.Linear(width + summary, sum(blocks.values()), bias=False)

        progress = torch.arange(schema.horizon)[:, None] / schema.horizon
        trend = torch.cat([progress**0, 2 * progress - 1, (-6 * progress).exp()], 1)
        self.register_buffer("trend_bases", trend, persistent=False)
        self.register_buffer("levels", torch.tensor(QUANTILES), persistent=False)
        self.register_buffer("newest", self.past - self.node_lags[:, 1], persistent=False)
        self.generic_bases = nn.Parameter(torch.randn(schema.horizon, GENERIC_BASES) * 0.1)
        words = sum(len(feature.vocabulary) for feature in schema.labelled)
        self.event_bases = nn.Parameter(torch.randn(words, len(EVENT_SHIFTS)) * 0.02)

        self.step_series = nn.Linear(width, 2 * step_width)
        self.step_season = nn.Linear(TREND_BASES + GENERIC_BASES + seasonal, step_width, bias=False)
        self.step_drivers = nn.Linear(step_width + drivers, step_width, bias=False)
        self.bend_season = nn.Linear(step_width, seasonal, bias=False)
        self.bend_drivers = nn.Linear(step_width, max(drivers, 1), bias=False)
        self.gaps = nn.Linear(step_width + 1, len(QUANTILES))

        with torch.no_grad():
            self.series.categories.emb.weight.zero_()
            self.encoder.numbers.weight.normal_(std=0.4)
            for bag in self.encoder.labels.embs:
                bag.weight.zero_()
            for layer in (self.skip, self.bend_season, self.bend_drivers, self.gaps):
                layer.weight.zero_()
            self.gaps.bias.zero_()
            if self.events:
                self.attention.bias[-len(self.events) * len(EVENT_SHIFTS) :] = 1 / GAIN

    def forward(self, window: Window) -> Tensor:
        X = self.settings.x
        if self.training:
            window = self._disguise(window)
        done = self._pass(window)
        log_factor = done.terms.sum(-1).clamp(max=LARGEST_LOG)
        known = window.target >= 0
        target = (window.target.nan_to_num() / done.level).clamp(max=X.get("cap", 200))
        power, spread = self.settings.tweedie_power, self.features.spread
        tweedie = ((2 - power) * log_factor).exp() / (2 - power) - target * ((1 - power) * log_factor).exp() / (1 - power)
        miss = target[..., None] - self._quantiles(done.context, log_factor.detach())
        pinball = (miss * (self.levels - (miss < 0).float())).mean(-1)
        loss = ((tweedie / spread**2 + X.get("pin", 1) * pinball / spread) * known).mean()
        # What lasts the whole horizon belongs to the trend.
        parts = self.attention.by_block(done.terms)
        return loss + X.get("pen", 0.02) * (parts["seasonal"].mean(1).square().mean() + 5 * parts["generic"].square().mean()) / spread**2

    def forecast(self, window: Window, explain: bool = False) -> Forecast:
        done = self._pass(window)
        logs = self.attention.by_block(done.terms)
        total = done.terms.sum(-1)
        logs["trend"] = logs["trend"] - (total - LARGEST_LOG).relu()
        driver_terms = done.terms[..., done.terms.shape[-1] - self.attention.blocks["drivers"] :]
        columns = zip(self.driver_bases, driver_terms.split(list(self.driver_bases.values()), -1), strict=False)
        effects = {name: terms.sum(-1).exp() for name, terms in columns}
        is_open = torch.ones_like(total)
        for column, feature in enumerate(self.schema.numeric):
            if feature.closed is not None:
                closed = (feature.closed - feature.mean) / feature.std
                gate = ~((window.numeric[:, column, self.past :] - closed).abs() < 0.1)
                effects[feature.name] = effects.get(feature.name, 1.0) * gate
                is_open = is_open * gate
        parts = {"level": done.level.expand_as(total)}
        parts |= {name: logs[name].exp() for name in ("trend", "seasonal", "generic", "drivers")}
        parts["drivers"] = parts["drivers"] * is_open
        quantiles = self._quantiles(done.context, total.clamp(max=LARGEST_LOG)).relu() * (done.level * is_open)[..., None]
        attention = self.attention.attended(done.attention, done.terms, done.present) if explain and self.attends else {}
        return Forecast(torch.stack(list(parts.values())).prod(0), quantiles, parts, effects, attention)

    def _pass(self, window: Window) -> Pass:
        X = self.settings.x
        with torch.no_grad():
            inputs = self.features(window)
            nodes = node_features(inputs.nodes, window.labels[..., self.newest], window.members)
        drop = lambda t, name: nn.functional.dropout(t, X.get(name, 0), self.training)
        series = self.entry(torch.cat([self.series(window.codes, window.numbers), drop(inputs.summary, "dsum")], 1))
        series = series + self.deepen(series)
        summary, sales = self.encoder(series, nodes, inputs.present)
        summary = drop(summary, "dz")
        coefficients = self.skip(torch.cat([summary, inputs.summary], 1)).float()
        attention = coefficients
        if self.attends:
            retrieved, attention = self.attention(summary, sales, inputs.present)
            coefficients = coefficients + retrieved
        else:
            coefficients = coefficients + self.attention.bias

        batch = len(summary)
        shapes = torch.cat([self.trend_bases, self.generic_bases - self.generic_bases.mean(0), self.trend_bases[:, :1]], 1)
        calendar = torch.cat([shapes.expand(batch, -1, -1), inputs.seasonal.mT], -1)  # [B, H, bases]
        drivers = torch.cat([inputs.drivers.flatten(1, 2).mT, *self._event_bases(window)], -1)
        own_season, own_drivers = self.step_series(summary)[:, None].chunk(2, -1)
        season = (self.step_season(calendar.clamp(-6, 6)) + own_season).relu()
        context = (self.step_drivers(torch.cat([season, drivers.to(season.dtype)], -1)) + own_drivers).relu()
        bends = torch.cat([self.bend_season(season) * X.get("bs", 1), self.bend_drivers(context)[..., : drivers.shape[-1]]], -1)
        coefficients = coefficients[:, None] + pad(bends, (TREND_BASES + GENERIC_BASES, 0))
        terms = coefficients * torch.cat([calendar, drivers], -1) * (GAIN * self.features.spread)
        return Pass(inputs.level, terms, context, attention, inputs.present)

    def _event_bases(self, window: Window) -> list[Tensor]:
        """Per known categorical column [B, H, shifts], against its mean over the recent past."""
        table, recent, horizon = window.members @ self.event_bases, 28, self.schema.horizon
        bases = []
        for labels in window.labels[:, : len(self.events), self.past - recent :].unbind(1):
            values = table.float().index_select(0, labels.flatten()).view(*labels.shape, -1)
            values = pad(values - values[:, :recent].mean(1, keepdim=True), (0, 0, 0, max(EVENT_SHIFTS)))
            bases.append(torch.stack([values[:, recent + s : recent + s + horizon, k] for k, s in enumerate(EVENT_SHIFTS)], -1))
        return bases

    def _quantiles(self, context: Tensor, log_factor: Tensor) -> Tensor:
        """[B, H, levels] in units of the level: gaps that are never negative, so that they cannot cross."""
        raw = self.gaps(torch.cat([context, log_factor[..., None].to(context.dtype)], -1)).float()
        ladder = softplus(raw[..., 1:] - 1).cumsum(-1)
        middle = len(QUANTILES) // 2 - 1
        offsets = pad(ladder, (1, 0)) - ladder[..., middle : middle + 1] + raw[..., :1] * 0.3
        return log_factor.exp()[..., None] * (1 + self.features.spread * offsets)

    def _disguise(self, window: Window) -> Window:
        """Hide some attributes and some histories, so that the network learns to forecast new series."""
        hidden = torch.rand_like(window.codes, dtype=torch.float32) < self.settings.attribute_dropout
        young, age = torch.rand(2, len(hidden), 1, device=hidden.device)
        kept = torch.where(young < self.settings.young_share, age.square() * self.past / 10, self.past)
        sales = window.sales.clone()
        sales[:, 0].masked_fill_(torch.arange(self.past, 0, -1, device=hidden.device) > kept, torch.nan)
        return window._replace(codes=window.codes.masked_fill(hidden, -1), sales=sales)


def _blank_window(schema: Schema, past: int) -> Window:
    """For measuring the inputs' widths."""
    empty, steps = torch.empty(0), past + schema.horizon
    sales, numeric = torch.ones(1, 1 + len(schema.groups), past), torch.ones(1, len(schema.numeric), steps)
    return Window(empty, empty, sales, empty, numeric, empty, empty, torch.ones(1, 1 + schema.horizon, 22))
