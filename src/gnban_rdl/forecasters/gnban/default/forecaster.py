"""The default recipe as a `Forecaster`."""

import math
from collections.abc import Callable
from dataclasses import replace
from typing import Any, Self

import numpy as np
import torch
from torch import Tensor

from gnban_rdl.data.panel import History
from gnban_rdl.errors import GnbanError
from gnban_rdl.forecasters.gnban.default.design import Design
from gnban_rdl.forecasters.gnban.default.effects.model import Effects
from gnban_rdl.forecasters.gnban.default.network import Network
from gnban_rdl.forecasters.gnban.default.predicting import prediction
from gnban_rdl.forecasters.gnban.default.preparing import Prepared, as_read
from gnban_rdl.forecasters.gnban.default.schema import Schema
from gnban_rdl.forecasters.gnban.default.settings import DefaultSettings
from gnban_rdl.forecasters.gnban.default.tuning import fine_tune, step_budget
from gnban_rdl.forecasters.gnban.default.weights import read_weights
from gnban_rdl.forecasters.gnban.default.windows import layout
from gnban_rdl.forecasters.gnban.training.order import rank_series
from gnban_rdl.forecasters.gnban.training.warm import earlier_model
from gnban_rdl.forecasters.protocol import QUANTILES, Options, Prediction
from gnban_rdl.runtime.devices import choose_device, reuse_freed_memory

SAMPLE_CELLS = 8_000_000  # series times steps that a fit learns from
TERM_CELLS = 80_000_000  # the same, times the terms of the known columns
WARM_SHARE = 0.25  # of the budget, when starting from an earlier model
PRIOR = "prior/"  # marks the effects' arrays among the network's

Preparer = Callable[[History, Schema, Effects], Prepared]


class Pretrained:
    schema: Schema
    effects: Effects
    network: Network

    def __init__(self, options: Options) -> None:
        self.options, self.settings = options, DefaultSettings.of(options.settings)
        self.device = choose_device(options.device)
        self.training: dict[str, Any] = {}
        self.prepared: Prepared | None = None  # of the fit, for a forecast from the same history
        reuse_freed_memory()

    def fit(self, history: History, whole: History | None = None, prepare: Preparer = Prepared) -> None:
        """Where `history` is only a sample, `whole` has every series' attributes and `prepare` knows their sums."""
        recent, saved = as_read(history), earlier_model(self.options)
        chosen = _sample(recent)
        sample, earlier = recent.select(chosen), saved and self.restore(replace(self.options, settings={}), *saved)
        self.schema = Schema.learn(history if whole is None else whole, sample, self.settings)
        self.effects = Effects(self.schema.variables, self.schema.occasions, {})
        self.prepared = prepare(history, self.schema, self.effects)
        terms = sum(len(variable.forms) for variable in self.schema.variables)
        self.effects.fit(self.prepared.cells(chosen[:: 1 + terms * sample.target.size // TERM_CELLS]))

        self.network = earlier.network if earlier else self._network(*read_weights())
        steps = self.settings.steps
        if steps is None:
            steps = math.ceil(step_budget(*sample.target.shape) * (WARM_SHARE if earlier else 1))
        if steps or earlier:
            attributes = (earlier or self).schema.attributes
            self.schema.attributes = attributes.extended(sample, self.network.design.words)
        self.training = {"steps": 0}
        if steps:
            data = history.fingerprint, history.origin
            graph = self.prepared.graph(chosen)
            self.training = fine_tune(self.network, graph, history.horizon, steps, self.settings, self.options, data)

    def predict(self, history: History, quantiles: tuple[float, ...] = QUANTILES, explain: bool = False) -> Prediction:
        self.schema.require(history)
        return prediction(self.network, self._take(history), quantiles, explain)

    def state(self) -> tuple[dict[str, Any], dict[str, np.ndarray]]:
        description = {
            "settings": self.settings.model_dump(),
            "training": self.training,
            "design": self.network.design.model_dump(),
            "schema": self.schema.model_dump(mode="json"),
        }
        tensors = self.network.state_dict() | {PRIOR + name: table for name, table in self.effects.prior.items()}
        return description, {name: tensor.cpu().numpy() for name, tensor in tensors.items()}

    @classmethod
    def restore(cls, options: Options, description: dict[str, Any], arrays: dict[str, np.ndarray]) -> Self:
        model = cls(replace(options, settings=description["settings"]))
        model.schema, model.training = Schema(**description["schema"]), description["training"]
        tensors = {name: torch.tensor(array) for name, array in arrays.items()}
        prior = {name.removeprefix(PRIOR): tensors.pop(name) for name in list(tensors) if name.startswith(PRIOR)}
        model.effects = Effects(model.schema.variables, model.schema.occasions, prior)
        model.network = model._network(Design(**description["design"]), tensors)
        return model

    def _take(self, history: History) -> Prepared:
        """What the fit prepared, if it was this history. It is large, so it is not kept."""
        held, self.prepared = self.prepared, None
        return held if held and held.whole is history else Prepared(history, self.schema, self.effects)

    def _network(self, design: Design, weights: dict[str, Tensor]) -> Network:
        with torch.random.fork_rng([]):
            network = Network(layout(), design, self.options.model)
        if unknown := network.load_state_dict(weights, strict=False).unexpected_keys:
            raise GnbanError(f"The model has weights that this version lacks, such as {unknown[0]}. Upgrade gnban-rdl.")
        return network.to(self.device).eval()


def _sample(history: History) -> np.ndarray:
    """Series of all sizes, evenly spread over their order by sales."""
    count = min(len(history), max(1, SAMPLE_CELLS // history.observed))
    return rank_series(history)[np.linspace(0, len(history) - 1, count).round().astype(int)]
