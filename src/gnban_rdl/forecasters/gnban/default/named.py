"""A linear layer whose inputs or outputs have names, and are saved by name."""

from typing import Any

import torch
from torch import Tensor, nn

Names = dict[str, int]  # each piece's width, in order


class NamedLinear(nn.Linear):
    """Weights saved without one of the pieces still load: it gets zeros, and so changes nothing until it is trained."""

    def __init__(self, inputs: Names | int, outputs: Names | int) -> None:
        width_in, width_out = (side if isinstance(side, int) else sum(side.values()) for side in (inputs, outputs))
        super().__init__(width_in, width_out)
        self.names = inputs if isinstance(inputs, dict) else outputs if isinstance(outputs, dict) else {}
        self.axes = {"weight": 1} if isinstance(inputs, dict) else {"weight": 0, "bias": 0}
        self.register_state_dict_post_hook(_split)
        self.register_load_state_dict_pre_hook(_join)

    def pieces(self, tensor: str) -> dict[str, Tensor]:
        parts = getattr(self, tensor).detach().split(list(self.names.values()), self.axes[tensor])
        return {f"{tensor}/{name}": part for name, part in zip(self.names, parts, strict=True)}

    def forget(self, name: str) -> None:
        for tensor in self.axes:
            self.pieces(tensor)[f"{tensor}/{name}"].zero_()


def _split(layer: NamedLinear, state: dict[str, Tensor], prefix: str, _: Any) -> None:
    for tensor in layer.axes:
        del state[prefix + tensor]
        state.update({prefix + key: part.contiguous() for key, part in layer.pieces(tensor).items()})


def _join(layer: NamedLinear, state: dict[str, Tensor], prefix: str, *_: Any) -> None:
    for tensor, axis in layer.axes.items():
        parts = [state.pop(prefix + key, torch.zeros_like(part)).to(part) for key, part in layer.pieces(tensor).items()]
        state[prefix + tensor] = torch.cat(parts, axis)
