"""What the paper's four models share: each forecasts one step from the features, and is fed its own forecasts."""

from abc import ABC, abstractmethod
from dataclasses import replace
from typing import Any, ClassVar, Self

import numpy as np
from pydantic import BaseModel, ValidationError

from gnban_rdl.data.panel import History
from gnban_rdl.errors import GnbanError
from gnban_rdl.forecasters.protocol import QUANTILES, Options, Prediction
from gnban_rdl.forecasters.stgnn.features import Vocabulary, features, vocabulary

MAX_SERIES = 1_000  # the adjacency grows with its square, and the baselines fit a model to each series
MIN_STEPS = 16  # one window, with steps left to train and to validate on
MAX_STEPS = 400  # older history is not read


class Settings(BaseModel, extra="forbid"):
    pass


class OneStepForecaster(ABC):
    """A fit leaves all that it learnt in `arrays`, so a fitted model and a restored one forecast by the same code."""

    settings_type: ClassVar[type[Settings]] = Settings

    def __init__(self, options: Options) -> None:
        self.options = options
        try:
            self.settings: Any = self.settings_type(**options.settings)
        except ValidationError as error:
            problem, allowed = error.errors()[0], ", ".join(self.settings_type.model_fields) or "none"
            raise GnbanError(
                f"The setting {problem['loc'][0]} of {options.model}: {problem['msg']}. Its settings are: {allowed}."
            ) from None
        if options.warm_start:
            raise GnbanError(f"{options.model} cannot start from an earlier model: fit it afresh.")
        self.series: list[list[str]] = []
        self.names: list[str] = []
        self.labels: Vocabulary = {}
        self.training: dict[str, Any] = {}
        self.arrays: dict[str, np.ndarray] = {}

    @abstractmethod
    def learn(self, inputs: np.ndarray, target: np.ndarray) -> None:
        """From [series, steps, features] and [series, steps], which is NaN where unknown."""

    @abstractmethod
    def next_step(self, inputs: np.ndarray, target: np.ndarray) -> np.ndarray:
        """[series] from [series, steps + 1, features] and [series, steps]."""

    def fit(self, history: History) -> None:
        if len(history) > MAX_SERIES:
            raise GnbanError(
                f"{self.options.model} takes at most {MAX_SERIES:,} series, and this task has {len(history):,}: "
                "use gnban, or set top_series in the task file."
            )
        history = self.recent(history)
        self.series, self.labels = series_names(history), vocabulary(history)
        named = features(history, self.labels)
        self.names = list(named)
        self.learn(np.stack(list(named.values()), axis=-1)[:, :-1], history.target)

    def predict(self, history: History, quantiles: tuple[float, ...] = QUANTILES, explain: bool = False) -> Prediction:
        if series_names(history) != self.series:
            raise GnbanError(f"{self.options.model} forecasts only the series that it was fitted on: fit it again.")
        history, horizon = self.recent(history), history.horizon
        ceiling = 2 * np.nan_to_num(history.target).max(axis=1)  # forecasts that feed on themselves can run away
        for _ in range(horizon):
            named = features(history, self.labels)
            if set(named) != set(self.names):
                raise GnbanError(f"The data's columns are not those that {self.options.model} was fitted on.")
            inputs = np.stack([named[name] for name in self.names], axis=-1)
            step = self.next_step(inputs, history.target).clip(0, ceiling).astype(np.float32)
            history = replace(history, target=np.column_stack([history.target, step]))
        return Prediction(history.target[:, -horizon:], adjacency=self.arrays.get("adjacency"))

    def recent(self, history: History) -> History:
        if history.observed < MIN_STEPS:
            least = history.step.span(MIN_STEPS)
            raise GnbanError(f"{self.options.model} needs {least} of history, and there are {history.observed}.")
        return history.since(history.dates[max(0, history.observed - MAX_STEPS)])

    def state(self) -> tuple[dict[str, Any], dict[str, np.ndarray]]:
        description = {"series": self.series, "features": self.names, "labels": self.labels}
        return description | {"settings": self.settings.model_dump(), "training": self.training}, self.arrays

    @classmethod
    def restore(cls, options: Options, description: dict[str, Any], arrays: dict[str, np.ndarray]) -> Self:
        model = cls(replace(options, settings=description["settings"]))
        model.series, model.names, model.labels = description["series"], description["features"], description["labels"]
        model.training, model.arrays = description["training"], arrays
        return model


def series_names(history: History) -> list[list[str]]:
    return history.keys.map(str).to_numpy().tolist()


def moments(values: np.ndarray, axis: int | tuple[int, ...]) -> tuple[np.ndarray, np.ndarray]:
    """The mean and the standard deviation, which keep their axes. NaN is skipped, and a constant's deviation is 1."""
    known = np.ma.masked_invalid(values.astype(float))
    mean, deviation = known.mean(axis, keepdims=True).filled(0), known.std(axis, keepdims=True).filled(0)
    return mean.astype(np.float32), np.where(deviation > 1e-6 * np.abs(mean), deviation, 1).astype(np.float32)
