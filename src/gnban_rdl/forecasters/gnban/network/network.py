"""What the trainer and the forecaster ask of either recipe's network."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, field

import torch
from torch import Tensor, nn

from gnban_rdl.forecasters.gnban.graph.graph import Window
from gnban_rdl.forecasters.gnban.graph.schema import Schema


@dataclass
class Forecast:
    """A batch of `Prediction`, with the quantiles [B, H, levels] at the levels `QUANTILES`."""

    mean: Tensor
    quantiles: Tensor | None = None
    parts: dict[str, Tensor] = field(default_factory=dict)
    effects: dict[str, Tensor] = field(default_factory=dict)
    attention: dict[str, Tensor] = field(default_factory=dict)


class Network(nn.Module, ABC):
    schema: Schema
    past: int  # steps of history in a window
    node_lags: Tensor  # [N, 2] each node's oldest and newest lag

    @abstractmethod
    def forward(self, window: Window) -> Tensor:
        """The loss: a mean over the batch, so that equal batches on several ranks average to one large batch."""

    @abstractmethod
    def forecast(self, window: Window, explain: bool = False) -> Forecast: ...

    def hidden_matrices(self) -> list[Tensor]:
        """The weights that Muon trains. Adam trains the rest."""
        return []


def node_features(numbers: Tensor, labels: Tensor, members: Tensor) -> Tensor:
    """Numbers [B, columns, N] and labels [B, columns, N] as the encoder's nodes [B, N, numbers + words]."""
    device = numbers.device.type
    dtype = torch.get_autocast_dtype(device) if torch.is_autocast_enabled(device) else numbers.dtype
    count = numbers.shape[1]
    if not labels.shape[1]:
        return numbers.mT.to(dtype).contiguous()
    table = nn.functional.pad(members, (count, 0)).to(dtype)
    first, *others = (nn.functional.embedding(column, table) for column in labels.unbind(1))
    for other in others:
        first += other
    first[..., :count] = numbers.mT
    return first
