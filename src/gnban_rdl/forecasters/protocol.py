"""What every model is given and what it returns."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal, Protocol, Self

import numpy as np

from gnban_rdl.data.panel import History
from gnban_rdl.forecasters.distribution import Distribution

QUANTILES = (0.005, 0.025, 0.165, 0.25, 0.5, 0.75, 0.835, 0.975, 0.995)
FORMAT = 2  # of the models that this version fits


@dataclass(frozen=True)
class Options:
    """The choices that a user makes for any model."""

    model: str = "gnban"
    recipe: Literal["default", "paper"] = "default"
    seed: int = 42
    device: str | None = None  # None takes a CUDA GPU where there is one
    start: str | None = None  # the task's first day for the paper's recipe
    settings: dict[str, Any] = field(default_factory=dict)  # changes to the model's own settings
    warm_start: Path | None = None  # an earlier model's folder
    checkpoints: Path | None = None  # where an interrupted fit leaves its state and finds it again
    progress: bool = False
    format: int = FORMAT  # for `restore`: that of the saved model


@dataclass(frozen=True)
class Prediction:
    """Every array is float32 [series, horizon] unless it says otherwise."""

    mean: np.ndarray
    quantiles: dict[float, np.ndarray] = field(default_factory=dict)
    # Default recipe: level (in units), trend, seasonal, generic and drivers, whose product is the mean.
    # Paper's recipe: trend, seasonal and generic, with mean = expm1(softplus(their sum)).
    parts: dict[str, np.ndarray] = field(default_factory=dict)
    effects: dict[str, np.ndarray] = field(default_factory=dict)  # a factor per known column; the product is drivers
    attention: dict[str, np.ndarray] = field(default_factory=dict)  # per block, [series, nodes]; a row sums to 1 or 0
    node_lags: np.ndarray | None = None  # [nodes, 2] each node's oldest and newest lag; lag 1 is the origin
    adjacency: np.ndarray | None = None  # [series, series] where the model learns one
    distribution: Distribution | None = None  # which the mean and the quantiles come from, where the model has one
    own_evidence: dict[str, np.ndarray] = field(default_factory=dict)  # per known column, [series] from 0 to 1
    holidays: np.ndarray | None = None  # str: the holiday that effects["holiday"] is of, and "" on plain days


class Forecaster(Protocol):
    """A model is only ever given a `History`, so it cannot see past the origin."""

    options: Options

    def __init__(self, options: Options) -> None: ...

    def fit(self, history: History) -> None: ...

    def predict(self, history: History, quantiles: tuple[float, ...] = QUANTILES, explain: bool = False) -> Prediction:
        """Forecast `history.horizon` steps. `explain` adds the attention weights."""

    def state(self) -> tuple[dict[str, Any], dict[str, np.ndarray]]:
        """The fitted model as JSON and arrays. The JSON's `settings` and `training` go into metrics.json too."""

    @classmethod
    def restore(cls, options: Options, description: dict[str, Any], arrays: dict[str, np.ndarray]) -> Self: ...
