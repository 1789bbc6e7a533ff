"""The pretrained weights that ship with the package."""

import json
from pathlib import Path

import safetensors.torch
import torch
from safetensors import safe_open
from torch import Tensor

from gnban_rdl.forecasters.gnban.default.design import Design
from gnban_rdl.forecasters.gnban.default.network import Network
from gnban_rdl.runtime.atomic import replacing

SHIPPED = Path(__file__).with_name("pretrained.safetensors")


def write_weights(network: Network, path: Path, about: dict[str, int]) -> None:
    """In half precision, with the network's design and `about`, which says how to make them again."""
    halves = {name: weights.detach().cpu().half() for name, weights in network.state_dict().items()}
    with replacing(path) as draft:
        metadata = {"gnban": json.dumps({"design": network.design.model_dump(), **about})}
        draft.write_bytes(safetensors.torch.save(halves, metadata))


def read_weights(path: Path = SHIPPED) -> tuple[Design, dict[str, Tensor]]:
    with safe_open(path, "pt") as file:
        design = Design(**json.loads(file.metadata()["gnban"])["design"])
        return design, {name: file.get_tensor(name).to(torch.float32) for name in file.offset_keys()}
