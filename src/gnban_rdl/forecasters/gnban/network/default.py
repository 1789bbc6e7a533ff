"""The default network: a forecast that is its level times the factors of four blocks of bases."""

import torch
from torch import Tensor, nn
from torch_geometric.nn import Linear as SageLinear

from gnban_rdl.forecasters.gnban.graph.graph import Window
from gnban_rdl.forecasters.gnban.graph.schema import Schema
from gnban_rdl.forecasters.gnban.graph.seasons import SEASON_COLUMNS
from gnban_rdl.forecasters.gnban.network.decomposer import EVENT_SHIFTS, SHARED_GAIN, Decomposer, Decomposition
from gnban_rdl.forecasters.gnban.network.features import OWN_STEP_BASES, Features, Inputs, known_sales
from gnban_rdl.forecasters.gnban.network.heads import attended
from gnban_rdl.forecasters.gnban.network.network import Forecast, Network
from gnban_rdl.forecasters.gnban.settings import DefaultSettings
from gnban_rdl.forecasters.protocol import QUANTILES

HIDDEN_LAYERS = ("entry", "deepen", "to_series", "step_", "condition")
LARGEST_LOG = 6.0  # of the forecast to its level
LARGEST_TARGET = 200  # levels
RIDGE = {"day": 10, "week": 30, "month": 10}  # on the shared coefficients, divided by the steps of history
PINBALL_WEIGHT = 0.3
OVERLAP_WEIGHT = 1.5
NEARBY_WEIGHT = 20
COMMON_SHOCK = 0.15  # spreads: the shocks to all series at once, which look smaller in training than they prove after


class DefaultNetwork(Network):
    levels: Tensor
    repeating: Tensor  # the driver bases that read a lasting column on nearby steps, and so repeat its own step

    def __init__(self, schema: Schema, settings: DefaultSettings, head: str) -> None:
        super().__init__()
        self.schema, self.settings = schema, settings
        self.features = Features(schema, settings)
        self.past, self.node_lags = self.features.pooling.past, self.features.pooling.node_lags
        example = self.features(_blank_window(schema, self.past))
        self.decomposer = Decomposer(schema, settings, head, example, self.node_lags[:, 1])
        self.driver_bases = {f.name: example.drivers.shape[2] for f in schema.numeric[: self.features.known]}
        self.driver_bases |= {f.name: len(EVENT_SHIFTS) for f in schema.labelled[: self.decomposer.events]}
        self.register_buffer("levels", torch.tensor(QUANTILES), persistent=False)
        lasting = torch.tensor([f.lasting for f in schema.numeric[: self.features.known]], dtype=torch.bool)
        nearby = torch.arange(example.drivers.shape[2]) >= OWN_STEP_BASES
        self.register_buffer("repeating", (lasting[:, None] & nearby).flatten().nonzero()[:, 0], persistent=False)

    def forward(self, window: Window) -> Tensor:
        whole_level = self.features.level(*known_sales(window.sales[:, :1]))[:, 0]
        window = self._make_some_young(window) if self.training else window
        inputs = self.features(window)
        target = (window.target.nan_to_num() / inputs.level).clamp(max=LARGEST_TARGET)  # [B, H]
        # Against a level of almost nothing, one sale is a huge ratio. It matters little and would drown the rest.
        weight = (window.target >= 0) * (inputs.level / (inputs.level + 0.2 * self.schema.unit))
        # A cut window was drawn for the volume of its whole history. Undo that, or new series would all seem large.
        redrawn = (inputs.level / whole_level).clamp(max=20) ** self.settings.volume_power
        weight = weight * torch.where(window.sales[:, 0, -1:].isnan(), 1, redrawn)
        return self._loss(self.decomposer(window, inputs), inputs.noise, target, weight)

    def forecast(self, window: Window, explain: bool = False) -> Forecast:
        inputs, spread = self.features(window), self.features.spread
        found = self.decomposer(window, inputs)
        logs = dict(zip(self.decomposer.blocks, (found.logs * spread).unbind(1), strict=True))
        excess = (torch.stack(list(logs.values())).sum(0) - LARGEST_LOG).relu()
        logs["trend"] = logs["trend"] - excess
        terms = (found.driver_terms * spread).split(list(self.driver_bases.values()) or [0], 1)
        effects = {name: column.sum(1).exp() for name, column in zip(self.driver_bases, terms, strict=False)}

        parts = {"level": inputs.level.expand_as(excess)}
        parts |= {name: logs[name].exp() for name in ("trend", "seasonal", "generic", "drivers")}
        for column, feature in enumerate(self.schema.numeric):
            if feature.closed is not None:
                value = window.numeric[:, column, self.past :] * feature.std + feature.mean
                is_open = ~((value - feature.closed).abs() < 0.01)
                effects[feature.name] = effects.get(feature.name, torch.ones_like(value)) * is_open
                parts["drivers"] = parts["drivers"] * is_open
        mean = torch.stack(list(parts.values())).prod(0)

        offsets = self.decomposer.offsets(found.context, self._log_factor(found))
        median, normal = offsets[..., len(QUANTILES) // 2, None], torch.distributions.Normal(0, 1).icdf(self.levels)
        offsets = median + normal.sign() * torch.hypot(offsets - median, COMMON_SHOCK * normal)
        quantiles = mean[..., None] * (1 + spread * offsets).relu()
        return Forecast(mean, quantiles, parts, effects, self._attention(found, inputs) if explain else {})

    def hidden_matrices(self) -> list[Tensor]:
        layers = (layer for name, layer in self.named_modules() if any(word in name for word in HIDDEN_LAYERS))
        return [layer.weight for layer in layers if isinstance(layer, nn.Linear | SageLinear) and self.settings.muon]

    def _log_factor(self, found: Decomposition) -> Tensor:
        return (found.logs.sum(1) * self.features.spread).clamp(max=LARGEST_LOG)

    def _loss(self, found: Decomposition, noise: Tensor, target: Tensor, weight: Tensor) -> Tensor:
        spread, power = self.features.spread, self.settings.tweedie_power
        log_factor = self._log_factor(found)
        factor = log_factor.detach().exp()
        # On steady series a few holidays would outweigh all other steps, so their errors are cut. Noisy ones' are not.
        stray = (1.25 * noise).maximum(spread).clamp(max=0.999)
        reach = 3 * stray / (1 - stray) ** 2
        cut = target.clamp(factor * (1 - reach), factor * (1 + reach))
        tweedie = ((2 - power) * log_factor).exp() / (2 - power) - cut * ((1 - power) * log_factor).exp() / (1 - power)

        some = slice(None, None, 4 if self.training else 1)  # the quantiles need fewer windows
        offsets = self.decomposer.offsets(found.context[some], log_factor[some].detach())
        miss = (target - factor)[some, :, None] / spread - factor[some, :, None] * offsets
        pinball = (miss * (self.levels - (miss < 0).float())).mean(-1)

        return (
            (tweedie * weight).mean() / spread**2
            + PINBALL_WEIGHT * (pinball * weight[some]).mean()
            + OVERLAP_WEIGHT * self._overlap(found, noise) * self.decomposer.trust
            + RIDGE[self.schema.step] / self.schema.steps * (SHARED_GAIN * self.decomposer.shared).square().sum()
        )

    def _overlap(self, found: Decomposition, noise: Tensor) -> Tensor:
        """Bases overlap. What lasts the whole horizon belongs to the trend, and generic takes only what is left."""
        _, generic, seasonal, _ = found.logs.unbind(1)
        # Only a steady series can tell the steps of a lasting column apart. On a noisy one each seed would guess.
        repeated = found.driver_terms.index_select(1, self.repeating).square().sum(1) * noise.clamp(max=2) ** 4
        return seasonal.mean(1).square().mean() + 5 * generic.square().mean() + NEARBY_WEIGHT * repeated.mean()

    def _attention(self, found: Decomposition, inputs: Inputs) -> dict[str, Tensor]:
        if found.attention is None:
            return {}
        sizes = torch.cat([bases.abs().mean(-1).expand(len(inputs.level), -1) for bases in found.bases], 1)
        weights = (found.coefficients * sizes).abs() + 1e-9
        return attended(found.attention * weights[..., None], inputs.present, self.decomposer.blocks)

    def _make_some_young(self, window: Window) -> Window:
        """Cut some histories short, so that the network learns to forecast new series."""
        young, age, alone = torch.rand(3, len(window.sales), 1, device=window.sales.device)
        young, positions = young < self.settings.young_share, self.features.pooling.positions
        cut = young & (positions <= self.past - (age.square() * self.past / 10).floor())  # [B, L]
        # As in the graph, zeros before the first sale are unknown.
        first_sale = ((window.sales[:, 0] > 0) & ~cut).float().argmax(1, keepdim=True)
        sales = window.sales.clone()
        sales[:, 0].masked_fill_(cut | (young & (positions <= first_sale)), torch.nan)
        if len(self.schema.groups) > 1:  # the finest group would give the history away; mostly it is new too
            sales[:, -1] = torch.where(young & (alone < 0.75), sales[:, 0], sales[:, -1])
        return window._replace(sales=sales)


def _blank_window(schema: Schema, past: int) -> Window:
    """For measuring the inputs' widths."""
    unused, steps = torch.empty(0), past + schema.horizon
    return Window(
        codes=unused,
        numbers=unused,
        sales=torch.ones(1, 1 + len(schema.groups), past),
        target=unused,
        numeric=torch.ones(1, len(schema.numeric), steps),
        labels=torch.zeros(1, len(schema.labelled), steps, dtype=torch.int32),
        members=torch.zeros(1, sum(len(feature.vocabulary) for feature in schema.labelled)),
        seasons=torch.ones(1, 1 + schema.horizon, SEASON_COLUMNS),
    )
