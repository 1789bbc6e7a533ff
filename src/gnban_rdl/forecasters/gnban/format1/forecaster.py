"""A stored format-1 model of the default recipe as a `Forecaster`. It runs on the CPU."""

import warnings
from typing import Any, Self

import numpy as np
import torch
from scipy.interpolate import make_interp_spline
from scipy.special import ndtri
from torch import Tensor

from gnban_rdl.data.panel import History
from gnban_rdl.errors import GnbanError, GnbanWarning
from gnban_rdl.forecasters.gnban.format1.network import LEVELS, Network
from gnban_rdl.forecasters.gnban.format1.window import Schema, windows
from gnban_rdl.forecasters.protocol import QUANTILES, Options, Prediction


class Format1:
    network: Network
    stored: tuple[dict[str, Any], dict[str, np.ndarray]]

    def __init__(self, options: Options) -> None:
        self.options = options

    def fit(self, history: History) -> None:
        raise GnbanError("A model of format 1 cannot be trained further: fit a new one.")

    def predict(self, history: History, quantiles: tuple[float, ...] = QUANTILES, explain: bool = False) -> Prediction:
        pooling, levels = self.network.features.pooling, sorted(quantiles)
        batches = [self.network(window, explain) for window in windows(history, self.network.schema, pooling.past)]
        # Other levels lie on straight lines between the learned ones, on the normal distribution's scale.
        weights = make_interp_spline(ndtri(LEVELS), np.eye(len(LEVELS)), k=1)(ndtri(levels))
        learned = torch.cat([batch.quantiles for batch in batches])
        values = (learned @ learned.new_tensor(weights.T)).relu().cummax(-1).values.numpy()
        parts, attention = _joined([batch.parts for batch in batches]), _joined([batch.attention for batch in batches])
        return Prediction(
            np.prod(list(parts.values()), 0),
            {level: values[..., position] for position, level in enumerate(levels)},
            parts,
            _joined([batch.effects for batch in batches]),
            attention,
            pooling.node_lags.numpy() if attention else None,
        )

    def state(self) -> tuple[dict[str, Any], dict[str, np.ndarray]]:
        return self.stored

    @classmethod
    def restore(cls, options: Options, description: dict[str, Any], arrays: dict[str, np.ndarray]) -> Self:
        warnings.warn("This model has format 1; a new fit would use a better network.", GnbanWarning, stacklevel=2)
        model, weights = cls(options), {name: torch.tensor(value) for name, value in arrays.items()}
        model.stored = description, arrays
        model.network = Network(Schema(**description["schema"]), description["settings"], options.model, weights)
        return model


def _joined(batches: list[dict[str, Tensor]]) -> dict[str, np.ndarray]:
    return {name: torch.cat([batch[name] for batch in batches]).numpy() for name in batches[0]}
