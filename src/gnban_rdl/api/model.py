"""A fitted model with the task that it serves."""

from dataclasses import dataclass, field
from functools import cached_property
from importlib.metadata import version
from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas as pd

from gnban_rdl.api.inputs import Data, Names, Table, changed, grouping, latest, model_options, open_source
from gnban_rdl.api.registry import Source
from gnban_rdl.data.load import pin_roles
from gnban_rdl.data.panel import Panel
from gnban_rdl.data.spec import TaskSpec
from gnban_rdl.errors import GnbanError
from gnban_rdl.forecasters.names import model_class
from gnban_rdl.forecasters.protocol import Forecaster, Options
from gnban_rdl.scoring.selection import top_series
from gnban_rdl.storage.model_folder import read_model, write_model
from gnban_rdl.storage.tables import beside, summed

SAVED_OPTIONS = ("model", "recipe", "seed", "start", "settings")


@dataclass
class Model:
    """What `fit` returns and `Model.load` reads. It reads its data once, so that repeated what-ifs are quick."""

    spec: TaskSpec  # with the columns' roles written down
    options: Options
    forecaster: Forecaster = field(repr=False)
    plugin: str | None = None  # the plugin whose RelBench classes make the tables
    data: Data = field(default=None, repr=False)  # None: where the data was when the model was fitted
    future: Table | None = field(default=None, repr=False)
    stored: tuple[dict[str, Any], dict[str, np.ndarray]] | None = None  # what `load` read, to be written as it was

    @classmethod
    def of(cls, source: Source, panel: Panel, options: Options, forecaster: Forecaster, data: Data) -> Self:
        spec = pin_roles(source.spec, panel)
        if source.data:
            spec = spec.model_copy(update={"folder": source.data.absolute()})
        plugin = spec.name if source.frames and data is None else None
        return cls(spec, options, forecaster, plugin, source.frames)

    @classmethod
    def load(
        cls, folder: str | Path, data: Data = None, future: Table | None = None, device: str | None = None
    ) -> Self:
        """Read a model folder. It will forecast from the end of `data`, with known columns from `future`."""
        record, arrays = read_model(Path(folder))
        options = Options(**record["options"], device=device, format=record["format"])
        model_options({"model": options.model})
        forecaster = model_class(options.model).restore(options, record["state"], arrays)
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
    def history(self) -> Panel:
        data = self.data
        if data is None and self.plugin:
            data = open_source(self.plugin, None).frames
        if data is None and not self.spec.files() and not self.spec.sql:
            raise GnbanError("This model was fitted on data frames, so it needs `data` to forecast from.")
        return latest(self.spec, open_source(self.spec, data).panel(), self.future)

    def what_if(self, changes: Table, by: Names | None = None) -> pd.DataFrame:
        """Units over the horizon `before` and `after` the known columns take the values in `changes`, and the `change`.

        There is a row for each series, or for each group of the static columns `by`; `by=[]` is the total.
        """
        history = top_series(self.spec, self.history, self.history.origin)
        after = self._mean(changed(self.spec, self.history, changes))
        return change_table(history, self.unchanged, after, grouping(history, by))

    @cached_property
    def unchanged(self) -> np.ndarray:
        """The mean forecast that a what-if is compared with."""
        return self._mean(self.history)

    def _mean(self, history: Panel) -> np.ndarray:
        return self.forecaster.predict(top_series(self.spec, history, history.origin), quantiles=()).mean


def change_table(history: Panel, before: np.ndarray, after: np.ndarray, by: list[str] | None = None) -> pd.DataFrame:
    units = {"before": before.sum(1, dtype=np.float64), "after": after.sum(1, dtype=np.float64)}
    keys, units = (history.keys, units) if by is None else summed(history, by, units)
    return beside(keys, {**units, "change": units["after"] - units["before"]})
