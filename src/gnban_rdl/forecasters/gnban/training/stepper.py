"""One optimiser step, which never waits for the device."""

from collections.abc import Sequence
from contextlib import AbstractContextManager
from typing import Any, TypeAlias

import torch
from torch import Tensor, nn

from gnban_rdl.forecasters.gnban.training.adam import Adam
from gnban_rdl.forecasters.gnban.training.muon import Muon
from gnban_rdl.forecasters.gnban.training.settings import Settings
from gnban_rdl.runtime import ranks

Batch: TypeAlias = Any  # a NamedTuple of tensors; the first has a row for each example

LARGEST_GRADIENT = 1.0
WARM_UP_STEPS = 3  # run eagerly before a CUDA graph is captured


def precision(settings: Settings, device: torch.device) -> AbstractContextManager:
    """Matrix products in bfloat16, where the hardware has instructions for them."""
    if device.type == "cuda":
        native = torch.cuda.get_device_capability(device)[0] >= 8
    else:
        native = torch.cpu._is_avx512_bf16_supported()
    return torch.autocast(device.type, torch.bfloat16, native and settings.precision == "auto", cache_enabled=False)


def moved(batch: Batch, device: torch.device) -> Batch:
    return batch._make(tensor.to(device, non_blocking=True) for tensor in batch)


class Stepper:
    def __init__(
        self, network: nn.Module, settings: Settings, device: torch.device, hidden: Sequence[Tensor] = ()
    ) -> None:
        """Muon trains the matrices `hidden`, and Adam the other weights that are not frozen."""
        self.parameters: list[Tensor] = [weights for weights in network.parameters() if weights.requires_grad]
        self.precision = precision(settings, device)
        shared = ranks.world() > 1
        # Some weights have no use on some data, such as those for events where there are none.
        self.loss = nn.parallel.DistributedDataParallel(network, find_unused_parameters=True) if shared else network
        self.rate = torch.tensor(settings.learning_rate, device=device)
        self.skipped = torch.zeros((), device=device)
        self.captures = device.type == "cuda" and settings.cuda_graphs and not shared
        others = [weights for weights in self.parameters if not any(weights is matrix for matrix in hidden)]
        self.optimisers: list[Adam | Muon] = [
            Adam([weights for weights in others if weights.ndim > 1], settings.weight_decay),
            Adam([weights for weights in others if weights.ndim <= 1], 0.0),
            Muon([matrix for matrix in hidden if matrix.requires_grad], settings.weight_decay),
        ]
        self.state = [self.skipped, *(tensor for optimiser in self.optimisers for tensor in optimiser.state)]
        self.eager_steps = 0
        self.captured: tuple[torch.cuda.CUDAGraph, Batch] | None = None

    def __call__(self, batch: Batch, rate: float) -> None:
        batch = moved(batch, self.rate.device)
        self.rate.fill_(rate)
        if not self.captures or self.eager_steps < WARM_UP_STEPS:
            self.eager_steps += 1
            self._step(batch)
            return
        if self.captured is None:
            self.captured = torch.cuda.CUDAGraph(), batch._make(tensor.clone() for tensor in batch)
            with torch.cuda.graph(self.captured[0], stream=torch.cuda.Stream(self.rate.device)):
                self._step(self.captured[1])
        replay, inputs = self.captured
        for held, fresh in zip(inputs, batch, strict=True):
            held.copy_(fresh)
        replay.replay()

    def _step(self, batch: Batch) -> None:
        for weights in self.parameters:
            weights.grad = None
        with self.precision:
            loss: Tensor = self.loss(batch)
        loss.backward()
        norm = nn.utils.get_total_norm([p.grad for p in self.parameters if p.grad is not None], foreach=True)
        failed, scale = (~norm.isfinite()).float(), (norm / LARGEST_GRADIENT).clamp(min=1)
        with self.precision:
            for optimiser in self.optimisers:
                optimiser.step(self.rate, scale, failed)
        self.skipped += failed
