"""The forward pass, written on the stored weights: a level times the factors of four blocks of bases."""

from typing import Any, NamedTuple

import torch
from torch import Tensor
from torch.nn.functional import embedding, layer_norm, linear, pad, softplus
from torch_geometric.nn import PositionalEncoding

from gnban_rdl.forecasters.gnban.format1.features import Features, Inputs
from gnban_rdl.forecasters.gnban.format1.window import Schema, Window
from gnban_rdl.forecasters.gnban.paper.attention import ABSENT, attended

LEVELS = (0.005, 0.025, 0.165, 0.25, 0.5, 0.75, 0.835, 0.975, 0.995)
MEDIAN = LEVELS.index(0.5)
EVENT_SHIFTS = (-1, 0, 0, 1, 2)  # an event acts on the step after it, on its own and on the two before
EVENT_MEMORY = 28  # steps whose mean events count as usual
SHARED_GAIN, OWN_GAIN, MEDIAN_GAIN = 2.0, 0.1, 0.3
NO_TRUST, FULL_TRUST = 10_000, 500_000  # cells of data between which a series' own coefficients were phased in
CYCLE_PRIOR = 0.75  # the share of a series' own cycle that is expected to repeat
FADE = 6  # of the trend's third basis, over the horizon
LARGEST_LOG = 6.0  # of the forecast to its level
COMMON_SHOCK = 0.15  # spreads that widen every interval
SAME_VALUE = 0.01
LEAST_WEIGHT = 1e-9  # of a basis in its block's attention


class Forecast(NamedTuple):
    quantiles: Tensor  # [B, H, LEVELS]
    parts: dict[str, Tensor]  # whose product is the mean
    effects: dict[str, Tensor]
    attention: dict[str, Tensor]


class Network:
    def __init__(self, schema: Schema, settings: dict[str, Any], head: str, weights: dict[str, Tensor]) -> None:
        self.schema, self.head = schema, head
        self.weights = {name.removeprefix("decomposer."): value for name, value in weights.items()}
        self.features = Features(schema, weights["features.spread"], settings["drivers"], settings["last_year"])
        self.own_gain = OWN_GAIN * min(1, max(0, schema.cells - NO_TRUST) / (FULL_TRUST - NO_TRUST))
        self.events = [feature.name for feature in schema.labelled if feature.known and settings["drivers"]]

    def __call__(self, window: Window, explain: bool) -> Forecast:
        inputs, spread = self.features(window), self.features.spread
        bases, drivers = self._bases(window, inputs)
        blocks = {name: block.shape[1] for name, block in bases.items()}
        every = torch.cat(list(bases.values()), 1)  # [B, bases, H]
        summary, sales = self._encode(window, inputs)
        own, attention = summary @ self.weights["own"], None
        if self.head != "base-graph":
            retrieved, attention = self._attend(summary, sales, inputs.present, blocks)
            own = own + retrieved
        coefficients = self._prior(blocks) + SHARED_GAIN * self.weights["shared"] + self.own_gain * own  # [B, bases]
        context = self._layer("step_bases", every.mT) + self._layer("step_series", summary)[:, None]
        context = self._layer("step_deepen", context.relu()).relu()  # [B, H, step width]

        terms = dict(zip(blocks, (coefficients[..., None] * every).split(list(blocks.values()), 1), strict=True))
        terms["drivers"] = terms["drivers"] + self.own_gain * (context @ self.weights["bend"].T).mT * bases["drivers"]
        logs = {name: terms[name].sum(1) * spread for name in ("trend", "seasonal", "generic", "drivers")}
        total = torch.stack(list(logs.values())).sum(0)
        logs["trend"] = logs["trend"] - (total - LARGEST_LOG).relu()
        parts = {"level": inputs.level.expand_as(total)} | {name: log.exp() for name, log in logs.items()}
        columns = zip(drivers, terms["drivers"].split(list(drivers.values()) or [0], 1), strict=False)
        effects = {name: (column.sum(1) * spread).exp() for name, column in columns}
        for feature, scores in zip(self.schema.numeric, window.numeric[..., -total.shape[1] :].unbind(1), strict=True):
            if feature.closed is not None:
                is_open = ~((scores * feature.std + feature.mean - feature.closed).abs() < SAME_VALUE)
                effects[feature.name] = effects.get(feature.name, torch.ones_like(total)) * is_open
                parts["drivers"] = parts["drivers"] * is_open

        mean = torch.stack(list(parts.values())).prod(0)
        quantiles = mean[..., None] * (1 + spread * self._offsets(context, total.clamp(max=LARGEST_LOG))).relu()
        if not explain or attention is None:
            return Forecast(quantiles, parts, effects, {})
        weights = (coefficients * every.abs().mean(-1)).abs() + LEAST_WEIGHT
        return Forecast(quantiles, parts, effects, attended(attention * weights[..., None], inputs.present, blocks))

    def _bases(self, window: Window, inputs: Inputs) -> tuple[dict[str, Tensor], dict[str, int]]:
        """Each block's bases [B, bases, H], and how many of the drivers' belong to each known column."""
        horizon, generic = self.schema.horizon, self.weights["generic_bases"]
        progress = torch.arange(horizon) / horizon
        known = zip(self.schema.numeric, inputs.drivers.unbind(1), strict=False)
        drivers = {feature.name: bases for feature, bases in known}
        for name, labels in zip(self.events, window.labels[..., -horizon - EVENT_MEMORY :].unbind(1), strict=False):
            values = (embedding(labels, window.members) @ self.weights["event_bases"]).mT  # [B, shifts, memory + H]
            values = pad(values - values[..., :EVENT_MEMORY].mean(-1, keepdim=True), (0, max(EVENT_SHIFTS)))
            rows = zip(values.unbind(1), EVENT_SHIFTS, strict=True)
            drivers[name] = torch.stack([row.narrow(1, EVENT_MEMORY + shift, horizon) for row, shift in rows], 1)
        bases = {
            "trend": torch.stack([progress**0, 2 * progress - 1, (-FADE * progress).exp()]),
            "generic": generic - generic.mean(1, keepdim=True),
            "seasonal": inputs.seasonal,
            "drivers": torch.cat([inputs.seasonal[:, :0], *drivers.values()], 1),
        }
        counts = {name: column.shape[1] for name, column in drivers.items()}
        return {name: block.expand(len(inputs.level), -1, -1) for name, block in bases.items()}, counts

    def _prior(self, blocks: dict[str, int]) -> Tensor:
        prior = torch.zeros(sum(blocks.values()))
        repeats = self.features.last_year or self.features.pooling.cycle > 1
        prior[blocks["trend"] + blocks["generic"]] = CYCLE_PRIOR * repeats
        prior[len(prior) - len(self.events) * len(EVENT_SHIFTS) :] = 1
        return prior

    def _encode(self, window: Window, inputs: Inputs) -> tuple[Tensor, Tensor]:
        """One GraphSAGE layer: the embeddings of the series [B, D] and, if a head attends, of their nodes [B, N, d]."""
        weights = self.weights
        rows = (window.codes + weights["series.categories.offset"] + 1) * (window.codes >= 0)
        attributes = embedding(rows, weights["series.categories.emb.weight"]).sum(1)
        attributes += window.numbers @ weights["series.numbers.weight"] + weights["series.numbers.bias"].sum(0)
        series = self._layer("entry", torch.cat([attributes, inputs.summary], 1))
        series = series + self._layer("deepen.2", self._layer("deepen.0", series).relu())

        words = (weights[f"encoder.labels.embs.{n}.weight"][1:] for n in range(len(self.schema.labelled)))
        sales = inputs.nodes @ torch.cat([weights["encoder.numbers.weight"], *words])
        waves = PositionalEncoding(sales.shape[2])(self.features.pooling.node_lags[:, 1].float())
        sales += self._layer("encoder.lag", waves) + weights["encoder.numbers.bias"].sum(0)
        mean = (sales * inputs.present[..., None]).sum(1) / inputs.present.sum(1, keepdim=True).clamp(min=1)
        summary = self._convolve("series", mean, series)
        return summary, sales if self.head == "base-graph" else self._convolve("sales", series[:, None], sales)

    def _convolve(self, to: str, message: Tensor, own: Tensor) -> Tensor:
        summed = self._layer(f"encoder.to_{to}.lin_l", message) + self._layer(f"encoder.to_{to}.lin_r", own)
        return self._norm(f"encoder.{to}_norm", summed).relu()

    def _attend(self, summary: Tensor, sales: Tensor, present: Tensor, blocks: dict[str, int]) -> tuple[Tensor, Tensor]:
        """What attention adds to the coefficients [B, bases], and its weights [B, bases, N]."""
        queries = self.weights["attention.queries"]
        queries = queries + self._layer("attention.condition", summary).view(-1, *queries.shape)
        if self.head == "gnban-3q":
            queries = queries.repeat_interleave(torch.tensor(list(blocks.values())), 1)
        scores = queries @ self._layer("attention.key", sales).mT / sales.shape[2] ** 0.5
        attention = (scores + ~present[:, None] * ABSENT).softmax(2)
        values = self._layer("attention.value", attention @ sales) * present.any(1)[:, None, None]
        added = (self._norm("attention.norm", values) * self.weights["attention.weight"]).sum(-1)
        return added + self.weights["attention.bias"], attention

    def _offsets(self, context: Tensor, log_factor: Tensor) -> Tensor:
        """[B, H, LEVELS] the quantiles' distances from the mean, in spreads."""
        gaps = self.weights["gaps"]
        raw = context @ gaps[2:] + log_factor[..., None] * gaps[0] + gaps[1]
        ladder = pad(softplus(raw[..., 1:] - 1).cumsum(-1), (1, 0))
        normal = torch.special.ndtri(torch.tensor(LEVELS))
        widened = torch.hypot(ladder - ladder[..., MEDIAN, None], COMMON_SHOCK * normal)
        return MEDIAN_GAIN * raw[..., :1] + normal.sign() * widened

    def _layer(self, name: str, values: Tensor) -> Tensor:
        return linear(values, self.weights[f"{name}.weight"], self.weights.get(f"{name}.bias"))

    def _norm(self, name: str, values: Tensor) -> Tensor:
        return layer_norm(values, values.shape[-1:], self.weights[f"{name}.weight"], self.weights[f"{name}.bias"])
