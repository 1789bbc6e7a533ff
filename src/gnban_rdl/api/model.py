"""A fitted model with the task that it serves."""

from dataclasses import dataclass
from functools import cached_property
from importlib.metadata import version
from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas as pd

from gnban_rdl.api import steps
from gnban_rdl.api.inputs import Names, changed, latest
from gnban_rdl.api.opening import Data, Table, open_source
from gnban_rdl.api.registry import Source, open_plugin
from gnban_rdl.api.totals import requested
from gnban_rdl.data.load import pin_roles
from gnban_rdl.data.panel import History, Panel
from gnban_rdl.data.spec import TaskSpec
from gnban_rdl.data.step import Step
from gnban_rdl.errors import GnbanError
from gnban_rdl.forecasters.names import forecaster_class
from gnban_rdl.forecasters.protocol import Forecaster, Options
from gnban_rdl.storage.model_folder import read_model, write_model
from gnban_rdl.storage.tables import beside, summed

SAVED_OPTIONS = ("model", "recipe", "seed", "start", "settings")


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
    stored: tuple[dict[str, Any], dict[str, np.ndarray]] | None = None  # what `load` read, to be written as it was

    def __repr__(self) -> str:
        spec = self.spec
        series = f" by {', '.join(spec.id)}" if spec.id else ""
        ahead = Step(spec.step or Step.DAY).span(spec.horizon)
        return f"<Model {self.options.model} for {spec.name}: {spec.target}{series}, {ahead} ahead>"

    @classmethod
    def of(cls, source: Source, history: History, options: Options, forecaster: Forecaster) -> Self:
        spec = pin_roles(source.spec, history)
        if source.data:
            spec = spec.model_copy(update={"folder": source.data.absolute()})
        return cls(spec, options, forecaster, None if source.task is None else spec.name, source.frames)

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
        spec = TaskSpec.model_validate(record["task"])
        return cls(spec, options, forecaster, record["plugin"], data, future, (record, arrays))

    def write(self, folder: Path) -> None:
        if self.stored:
            return write_model(folder, *self.stored)
        description, arrays = self.forecaster.state()
        content = {
            "version": version("gnban-rdl"),
            "task": self.spec.model_dump(mode="json"),
            "plugin": self.plugin,
            "options": {name: getattr(self.options, name) for name in SAVED_OPTIONS},
            "state": description,
        }
        write_model(folder, content, arrays)

    @cached_property
    def history(self) -> History:
        data = self.data
        if data is None and self.plugin:
            data = open_plugin(self.plugin).frames
        if data is None and not self.spec.files() and not self.spec.sql:
            raise GnbanError("This model was fitted on data frames, so it needs `data` to forecast from.")
        return latest(self.spec, open_source(self.spec, data).panel(), self.future)

    def what_if(self, changes: Table, by: Names | None = None) -> pd.DataFrame:
        """Units over the horizon `before` and `after` the known columns take the values in `changes`, and the `change`.

        There is a row for each series, or for each group of the static columns `by`; `by=[]` is the total.
        """
        history = steps.select_future(self.spec, self.history).history
        after = self._mean(changed(self.spec, self.history, changes))
        return change_table(history, self.unchanged, after, requested(history, by).by)

    @cached_property
    def unchanged(self) -> np.ndarray:
        """The mean forecast that a what-if is compared with."""
        return self._mean(self.history)

    def _mean(self, history: Panel) -> np.ndarray:
        return steps.predict(
            steps.select_future(self.spec, history), self.forecaster, self.options.model, ()
        ).prediction.mean


def change_table(history: Panel, before: np.ndarray, after: np.ndarray, by: list[str] | None = None) -> pd.DataFrame:
    units = {"before": before.sum(1, dtype=np.float64), "after": after.sum(1, dtype=np.float64)}
    keys, units = (history.keys, units) if by is None else summed(history, by, units)
    return beside(keys, {**units, "change": units["after"] - units["before"]})
