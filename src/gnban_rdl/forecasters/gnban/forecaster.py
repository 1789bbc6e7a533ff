"""GNBAN as a `Forecaster`: from a history to a graph, a trained network and a prediction."""

from collections.abc import Iterator
from contextlib import nullcontext
from dataclasses import replace
from typing import Any, Self

import numpy as np
import pandas as pd
import torch
from scipy.interpolate import make_interp_spline
from scipy.special import ndtri

from gnban_rdl.data.panel import Column, Panel
from gnban_rdl.errors import GnbanError
from gnban_rdl.forecasters.gnban.graph.graph import Graph
from gnban_rdl.forecasters.gnban.graph.groups import choose_groups
from gnban_rdl.forecasters.gnban.graph.loader import WindowLoader
from gnban_rdl.forecasters.gnban.graph.schema import Schema
from gnban_rdl.forecasters.gnban.network.default import DefaultNetwork
from gnban_rdl.forecasters.gnban.network.network import Forecast, Network
from gnban_rdl.forecasters.gnban.network.paper import PaperNetwork
from gnban_rdl.forecasters.gnban.settings import DefaultSettings, PaperSettings
from gnban_rdl.forecasters.gnban.training.plans import default_plan, paper_plan
from gnban_rdl.forecasters.gnban.training.seeds import Seeds, every_series, rank_series
from gnban_rdl.forecasters.gnban.training.stepper import precision
from gnban_rdl.forecasters.gnban.training.trainer import Plan, Trainer, across_ranks
from gnban_rdl.forecasters.gnban.training.warm import earlier_model
from gnban_rdl.forecasters.gnban.warm import extend_schema, inherit_weights
from gnban_rdl.forecasters.protocol import QUANTILES, Options, Prediction
from gnban_rdl.runtime import ranks
from gnban_rdl.runtime.devices import choose_device, reuse_freed_memory

FORECAST_BATCH = {"cpu": 1024, "cuda": 16384}


class Gnban:
    schema: Schema
    network: Network

    def __init__(self, options: Options) -> None:
        self.options = options
        self.settings = (PaperSettings if options.recipe == "paper" else DefaultSettings).of(options.settings)
        self.paper = options.recipe == "paper"
        self.device = choose_device(options.device)
        self.training: dict[str, Any] = {}
        reuse_freed_memory()

    def fit(self, history: Panel) -> None:
        with torch.random.fork_rng([self.device] if self.device.type == "cuda" else []):
            _, plan = self.prepare(history)
            trainer = Trainer(self.network, self.settings, self.device, self.network.hidden_matrices())
            self.training = trainer.train(plan, self.options, (history.fingerprint, history.origin, self.schema))

    def prepare(self, history: Panel) -> tuple[Graph, Plan]:
        """Everything before the first batch: the schema, an untrained network, this rank's graph and the plan."""
        ranks.start()
        history = self._as_read(history)
        held_out = history.horizon if self.paper else 0
        if history.observed < 2 * held_out + 2:
            raise GnbanError(f"The history has {history.observed} {history.step}s; training needs {2 * held_out + 2}.")
        order = rank_series(history)
        training = history.history(history.dates[history.observed - held_out - 1], history.horizon)
        self.schema = Schema.learn(training, order, self.paper)
        if isinstance(self.settings, DefaultSettings) and self.settings.groups:
            self.schema.groups = choose_groups(history)
        if earlier := self._earlier():
            self.schema = extend_schema(earlier.schema, self.schema)
            self.settings = earlier.settings.model_copy(update={"steps": None} | self.options.settings)
        torch.manual_seed(self.options.seed)
        self.network = self._network()
        share = ranks.share(len(history))
        graph = self._graph(history, order[(order >= share.start) & (order < share.stop)])
        if isinstance(self.settings, PaperSettings):
            plan = paper_plan(graph, history, self.settings, self.device)
        elif isinstance(self.settings, DefaultSettings) and isinstance(self.network, DefaultNetwork):
            plan, seeds = default_plan(graph, history, self.settings, warm=earlier is not None)
            stray = self.network.features.typical_stray(graph.window(*seeds.take(slice(4096))))
            self.network.features.spread.fill_(across_ranks(stray, self.device))
        if earlier:
            inherit_weights(self.network, earlier.network)
        self.network.to(self.device)
        graph.place(self.device)
        return graph, plan

    def predict(self, history: Panel, quantiles: tuple[float, ...] = QUANTILES, explain: bool = False) -> Prediction:
        graph = self.graph(history)
        batches = list(self.forecasts(graph, every_series(graph, graph.observed), explain))
        return _prediction(batches, quantiles, self.network.node_lags.numpy())

    @torch.no_grad()
    def forecasts(self, graph: Graph, seeds: Seeds, explain: bool = False) -> Iterator[Forecast]:
        self.network.eval()
        batch_size = FORECAST_BATCH[self.device.type] // (4 if self.paper else 1)  # its windows are larger
        for window in WindowLoader(graph, *seeds, batch_size, self.device):
            # The default recipe's small what-if changes would drown in bfloat16's rounding.
            with precision(self.settings, self.device) if self.paper else nullcontext():
                forecast = self.network.forecast(window, explain)
            yield forecast

    def graph(self, history: Panel) -> Graph:
        """The series, in the history's order, as far back as a forecast from its end looks."""
        history = self._as_read(history)
        share = np.arange(len(history))
        graph = self._graph(history, share, max(0, history.observed - self.network.past))
        graph.place(self.device)
        return graph

    def state(self) -> tuple[dict[str, Any], dict[str, np.ndarray]]:
        description = {
            "settings": self.settings.model_dump(),
            "training": self.training,
            "schema": self.schema.model_dump(mode="json"),
        }
        return description, {name: value.cpu().numpy() for name, value in self.network.state_dict().items()}

    @classmethod
    def restore(cls, options: Options, description: dict[str, Any], arrays: dict[str, np.ndarray]) -> Self:
        model = cls(replace(options, settings=description["settings"]))
        model.schema, model.training = Schema(**description["schema"]), description["training"]
        model.network = model._network()
        model.network.load_state_dict({name: torch.tensor(value) for name, value in arrays.items()})
        model.network.to(model.device)
        return model

    def _network(self) -> Network:
        if isinstance(self.settings, PaperSettings):
            return PaperNetwork(self.schema, self.settings, self.options.model)
        return DefaultNetwork(self.schema, self.settings, self.options.model)

    def _graph(self, history: Panel, share: np.ndarray, start: int = 0) -> Graph:
        return Graph(history, self.schema, self.network.past, share, not self.paper, start)

    def _as_read(self, history: Panel) -> Panel:
        """The paper starts at the task's `start`, and puts the weekday and the month on every sales node."""
        if not self.paper:
            return history
        history = history.since(pd.Timestamp(self.options.start)) if self.options.start else history
        rows, slots = np.zeros(len(history), np.int64), np.arange(len(history.dates))
        calendar = [
            Column(f"calendar {name}", "numerical", True, np.array([getattr(history.dates, name)], "f4"), rows, slots)
            for name in ("day_of_week", "month")
        ]
        return replace(history, columns=(*history.columns, *calendar))

    def _earlier(self) -> "Gnban | None":
        found = earlier_model(self.options)
        return self.restore(self.options, *found) if found else None


def _prediction(batches: list[Forecast], levels: tuple[float, ...], node_lags: np.ndarray) -> Prediction:
    def joined(field: str) -> dict[str, np.ndarray]:
        names = getattr(batches[0], field)
        return {name: torch.cat([getattr(b, field)[name] for b in batches]).float().cpu().numpy() for name in names}

    quantiles = {}
    if learned := [batch.quantiles for batch in batches if batch.quantiles is not None]:
        # Other levels lie on straight lines between the learned ones, on the normal distribution's scale.
        weights = make_interp_spline(ndtri(QUANTILES), np.eye(len(QUANTILES)), k=1)(ndtri(sorted(levels)))
        values = (torch.cat(learned) @ learned[0].new_tensor(weights.T)).relu().cummax(-1).values.cpu().numpy()
        quantiles = {level: values[..., position] for position, level in enumerate(sorted(levels))}
    mean = torch.cat([batch.mean for batch in batches]).cpu().numpy()
    attention = joined("attention")
    return Prediction(mean, quantiles, joined("parts"), joined("effects"), attention, node_lags if attention else None)
