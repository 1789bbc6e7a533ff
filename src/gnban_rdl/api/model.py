"""A fitted model with the task that it serves."""

from dataclasses import dataclass
from functools import cached_property
from importlib.metadata import version
from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas as pd

from gnban_rdl.api import steps
from gnban_rdl.api.inputs import Names, latest, warn
from gnban_rdl.api.opening import Data, Table, open_source, open_stored
from gnban_rdl.api.registry import Source, open_plugin
from gnban_rdl.api.steps import Selection
from gnban_rdl.api.totals import requested
from gnban_rdl.api.what_if import change_table
from gnban_rdl.data.findings import Finding
from gnban_rdl.data.load import pin_roles
from gnban_rdl.data.panel import History
from gnban_rdl.data.profile import check_profile, profile
from gnban_rdl.data.spec import TaskSpec
from gnban_rdl.data.step import Step
from gnban_rdl.errors import GnbanError
from gnban_rdl.forecasters.names import forecaster_class
from gnban_rdl.forecasters.protocol import Forecaster, Options
from gnban_rdl.planning.what_if import changed
from gnban_rdl.scoring.outcome import Scenario
from gnban_rdl.storage.model_folder import read_model, write_model

SAVED_OPTIONS = ("model", "recipe", "seed", "start", "settings")
FORMAT_1_READING = {"as_is": ["gap", "closures", "sold_only"]}  # such a model learnt from data without these repairs


@dataclass(repr=False)
class Model:
    """What `fit` returns and `Model.load` reads. It reads its data once, so that repeated what-ifs are quick.

    Example:
        model = gnban.Model.load("fitted/model")
        gnban.predict(model)
    """

    spec: TaskSpec  # with the columns' roles written down
    options: Options
    forecaster: Forecaster
    plugin: str | None = None  # the plugin whose RelBench classes make the tables
    data: Data = None  # None: where the data was when the model was fitted
    future: Table | None = None
    profile: dict[str, Any] | None = None  # of the data that it was fitted on; format 1 has none
    stored: tuple[dict[str, Any], dict[str, np.ndarray]] | None = None  # what `load` read, to be written as it was

    def __repr__(self) -> str:
        spec = self.spec
        series = f" by {', '.join(spec.id)}" if spec.id else ""
        ahead = Step(spec.step or Step.DAY).span(spec.horizon)
        return f"<Model {self.options.model} for {spec.name}: {spec.target}{series}, {ahead} ahead>"

    @classmethod
    def of(cls, source: Source, history: History, options: Options, forecaster: Forecaster, kept: bool = True) -> Self:
        """A model that is not `kept` will meet no newer data, and needs no profile."""
        spec = pin_roles(source.spec, history)
        if source.data:
            spec = spec.model_copy(update={"folder": source.data.absolute()})
        plugin = None if source.task is None else spec.name
        return cls(spec, options, forecaster, plugin, source.frames, profile=profile(history) if kept else None)

    @classmethod
    def load(
        cls, folder: str | Path, data: Data = None, future: Table | None = None, device: str | None = None
    ) -> Self:
        """Read a saved model.

        Args:
            folder: the model's folder, or the output folder that holds it.
            data: the data to forecast from, given as in `fit`. By default it is read from where it was then.
            future: a table of the known columns' values over the horizon.
            device: "cpu" or "cuda". By default a GPU where there is one.

        Example:
            model = gnban.Model.load("fitted/model", data="exports/tonight")
        """
        record, arrays = read_model(Path(folder))
        options = Options(**record["options"], device=device, format=record["format"])
        forecaster = forecaster_class(options).restore(options, record["state"], arrays)
        spec = TaskSpec.model_validate(record["task"] | (FORMAT_1_READING if options.format == 1 else {}))
        return cls(spec, options, forecaster, record["plugin"], data, future, record.get("profile"), (record, arrays))

    def write(self, folder: Path) -> None:
        if self.stored:
            return write_model(folder, *self.stored)
        description, arrays = self.forecaster.state()
        content = {
            "version": version("gnban-rdl"),
            "task": self.spec.model_dump(mode="json"),
            "plugin": self.plugin,
            "options": {name: getattr(self.options, name) for name in SAVED_OPTIONS},
            "profile": self.profile,
            "state": description,
        }
        write_model(folder, content, arrays)

    @cached_property
    def history(self) -> History:
        data = self.data
        if data is None and self.plugin:
            data = open_plugin(self.plugin).frames
        if (
            data is None
            and not self.spec.sql
            and not self.spec.relbench
            and not any(t.file or t.url for t in self.spec.tables.values())
        ):
            raise GnbanError("This model was fitted on data frames, so it needs `data` to forecast from.")
        source = (open_stored if self.stored else open_source)(self.spec, data)
        return latest(self.spec, source.panel(), self.future)

    def drift(self, allow: bool) -> tuple[Finding, ...]:
        """How the data differs from the fit's. Stale data and changed units are refused, unless they are allowed."""
        return check_profile(self.profile, self.history, allow) if self.profile else ()

    def what_if(self, changes: Table, by: Names | None = None, *, allow_changed: bool = False) -> pd.DataFrame:
        """What would sell over the horizon if the known columns changed.

        Args:
            changes: a table of new values, or of changes such as `-10%` and `+0.20`.
            by: static columns to sum the answer by; `[]` is the total. By default each series has a row.
            allow_changed: answer although the data is older than the model, or in other units.

        Returns:
            The units `before` and `after`, and their `change`; the same of the revenue where there is a price; and
            whether a new value is `unusual`.

        Example:
            model.what_if(pd.DataFrame({"department": ["bakery"], "price": ["-10%"]}), by=[])
        """
        warn(self.drift(allow_changed))
        groups = requested(self.history, by).by
        selection, scenario = self.scenario(changes)
        return change_table(scenario.history, selection.history, scenario.before, self._mean(selection), groups)

    def scenario(self, changes: Table) -> tuple[Selection, Scenario]:
        """The future with these changes, and what it is to be compared with."""
        history, said, cautions = changed(self.spec, self.history, changes)
        warn(cautions)
        scenario = Scenario(steps.select_future(self.spec, self.history).history, self._unchanged, said, cautions)
        return steps.select_future(self.spec, history), scenario

    @cached_property
    def _unchanged(self) -> np.ndarray:
        return self._mean(steps.select_future(self.spec, self.history))

    def _mean(self, selection: Selection) -> np.ndarray:
        return steps.predict(selection, self.forecaster, self.options.model, quantiles=()).prediction.mean
