"""The paper's recipe as a `Forecaster`: from a history to a graph, a trained network and a prediction."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any, Self

import numpy as np
import pandas as pd
import torch
from torch import Tensor

from gnban_rdl.data.panel import History, Panel
from gnban_rdl.errors import GnbanError
from gnban_rdl.forecasters.gnban.paper.graph import Graph, with_calendar
from gnban_rdl.forecasters.gnban.paper.loader import Seeds, WindowLoader, every_series
from gnban_rdl.forecasters.gnban.paper.network import Forecast, PaperNetwork
from gnban_rdl.forecasters.gnban.paper.plan import paper_plan
from gnban_rdl.forecasters.gnban.paper.schema import Schema
from gnban_rdl.forecasters.gnban.paper.settings import PaperSettings
from gnban_rdl.forecasters.gnban.paper.warm import extend_schema, inherit_weights
from gnban_rdl.forecasters.gnban.training.order import rank_series
from gnban_rdl.forecasters.gnban.training.stepper import moved, precision
from gnban_rdl.forecasters.gnban.training.trainer import Plan, Trainer
from gnban_rdl.forecasters.gnban.training.warm import earlier_model
from gnban_rdl.forecasters.protocol import QUANTILES, Options, Prediction
from gnban_rdl.runtime import ranks
from gnban_rdl.runtime.devices import choose_device, reuse_freed_memory

FORECAST_BATCH = {"cpu": 256, "cuda": 4096}
FORMAT_1 = {"norm_first": True}  # what its models did without having the setting


class Paper:
    schema: Schema
    network: PaperNetwork

    def __init__(self, options: Options) -> None:
        self.options = options
        self.settings = PaperSettings.of(options.settings)
        self.device = choose_device(options.device)
        self.training: dict[str, Any] = {}
        reuse_freed_memory()

    def fit(self, history: History) -> None:
        _, plan = self.prepare(history)
        data = (history.fingerprint, history.origin, self.schema)
        self.training = Trainer(self.network, self.settings, self.device).train(plan, self.options, data)

    def prepare(self, history: History) -> tuple[Graph, Plan]:
        """Everything before the first batch: the schema, an untrained network, this rank's graph and the plan."""
        ranks.start()
        panel, horizon = self._as_read(history), history.horizon
        if panel.observed < (least := 2 * horizon + 2):
            raise GnbanError(f"The history has {panel.step.span(panel.observed)}; training needs {least}.")
        order = rank_series(panel)
        before_validation = panel.history(panel.dates[panel.observed - horizon - 1], horizon)
        self.schema = Schema.learn(before_validation, order, self.settings.log1p)
        earlier = self._earlier()
        if earlier:
            self.schema, self.settings = extend_schema(earlier.schema, self.schema), earlier.settings
        self._build()
        if earlier:
            inherit_weights(self.network, earlier.network)
        self.network.to(self.device)
        share = ranks.share(len(panel))
        graph = self._graph(panel, order[(order >= share.start) & (order < share.stop)])
        return graph, paper_plan(graph, self.settings, self.device)

    def predict(self, history: History, quantiles: tuple[float, ...] = QUANTILES, explain: bool = False) -> Prediction:
        graph = self.graph(history)
        batches = list(self.forecasts(graph, every_series(graph, graph.observed), explain))
        attention = _joined([batch.attention for batch in batches])
        lags = np.arange(self.settings.neighbours, 0, -1)
        return Prediction(
            torch.cat([batch.log_sales for batch in batches]).expm1().cpu().numpy(),
            parts=_joined([batch.parts for batch in batches]),
            attention=attention,
            node_lags=np.column_stack([lags, lags]) if attention else None,
        )

    @torch.no_grad()
    def forecasts(self, graph: Graph, seeds: Seeds, explain: bool = False) -> Iterator[Forecast]:
        for window in WindowLoader(graph, seeds, FORECAST_BATCH[self.device.type]):
            with precision(self.settings, self.device):
                forecast = self.network.forecast(moved(window, self.device), explain)
            yield forecast

    def graph(self, history: History) -> Graph:
        """All the series, as far back as a forecast from the history's end looks."""
        panel = self._as_read(history)
        recent = panel.since(panel.dates[max(0, panel.observed - self.settings.neighbours)])
        return self._graph(recent, np.arange(len(panel)))

    def state(self) -> tuple[dict[str, Any], dict[str, np.ndarray]]:
        description = {
            "settings": self.settings.model_dump(),
            "training": self.training,
            "schema": self.schema.model_dump(mode="json"),
        }
        return description, {name: value.cpu().numpy() for name, value in self.network.state_dict().items()}

    @classmethod
    def restore(cls, options: Options, description: dict[str, Any], arrays: dict[str, np.ndarray]) -> Self:
        model = cls(replace(options, settings=FORMAT_1 | description["settings"]))
        model.schema, model.training = Schema(**description["schema"]), description["training"]
        model._build()
        model.network.load_state_dict({name: torch.tensor(value) for name, value in arrays.items()})
        model.network.to(model.device)
        return model

    def _build(self) -> None:
        with torch.random.fork_rng([]):
            torch.default_generator.manual_seed(self.options.seed)
            self.network = PaperNetwork(self.schema, self.settings, self.options.model)

    def _graph(self, panel: Panel, series: np.ndarray) -> Graph:
        graph = Graph(panel, self.schema, self.settings.neighbours, series)
        graph.place(self.device)
        return graph

    def _as_read(self, history: History) -> Panel:
        return with_calendar(history.since(pd.Timestamp(self.options.start)) if self.options.start else history)

    def _earlier(self) -> "Paper | None":
        """The warm start's model, with this fit's changes to its settings."""
        if not (found := earlier_model(self.options)):
            return None
        description, arrays = found
        saved = description["settings"]
        for name in ("width", "node_width"):
            if self.options.settings.get(name) and getattr(self.settings, name) != saved[name]:
                raise GnbanError(f"The earlier model has {name} {saved[name]}; a warm start cannot change that.")
        return self.restore(self.options, description | {"settings": saved | self.options.settings}, arrays)


def _joined(batches: list[dict[str, Tensor]]) -> dict[str, np.ndarray]:
    return {name: torch.cat([batch[name] for batch in batches]).float().cpu().numpy() for name in batches[0]}
