"""One optimiser step, which never waits for the device."""

from contextlib import AbstractContextManager
from typing import Any

import torch
from torch import Tensor
from torch.nn.parallel import DistributedDataParallel

from gnban_rdl.forecasters.gnban.graph.graph import Window
from gnban_rdl.forecasters.gnban.network.network import Network
from gnban_rdl.forecasters.gnban.settings import Settings
from gnban_rdl.forecasters.gnban.training.muon import Muon
from gnban_rdl.runtime import ranks

LARGEST_GRADIENT = 1.0
WARM_UP_STEPS = 3  # run eagerly before a CUDA graph is captured


def precision(settings: Settings, device: torch.device) -> AbstractContextManager:
    """Matrix products in bfloat16, where the hardware has instructions for them."""
    if device.type == "cuda":
        native = torch.cuda.get_device_capability(device)[0] >= 8
    else:
        native = torch.cpu._is_avx512_bf16_supported()
    return torch.autocast(device.type, torch.bfloat16, native and settings.precision == "auto", cache_enabled=False)


class Stepper:
    def __init__(self, network: Network, settings: Settings, device: torch.device) -> None:
        self.parameters = list(network.parameters())
        self.precision = precision(settings, device)
        shared = ranks.world() > 1
        # Some weights have no use under some settings, such as the events' without drivers.
        self.loss = DistributedDataParallel(network, find_unused_parameters=True) if shared else network
        self.rate = torch.tensor(settings.learning_rate, device=device)
        self.skipped = torch.zeros((), device=device)
        self.captures = device.type == "cuda" and settings.cuda_graphs and not shared
        hidden = network.hidden_matrices()
        self.muon = Muon(hidden, settings.weight_decay)
        adam = [p for p in self.parameters if not any(p is matrix for matrix in hidden)]
        groups = [
            {"params": [p for p in adam if p.ndim > 1], "weight_decay": settings.weight_decay},
            {"params": [p for p in adam if p.ndim <= 1], "weight_decay": 0.0},
        ]
        self.optimizer = torch.optim.AdamW(groups, self.rate, fused=True, capturable=self.captures)
        self.eager_steps = 0
        self.captured: tuple[torch.cuda.CUDAGraph, Window] | None = None

    def __call__(self, window: Window, rate: float) -> None:
        for group in self.optimizer.param_groups:
            group["lr"] = self.rate.fill_(rate)
        if not self.captures or self.eager_steps < WARM_UP_STEPS:
            self.eager_steps += 1
            self._step(window)
            return
        if self.captured is None:
            self.captured = torch.cuda.CUDAGraph(), Window(*(tensor.clone() for tensor in window))
            with torch.cuda.graph(self.captured[0], stream=torch.cuda.Stream(self.rate.device)):
                self._step(self.captured[1])
        replay, inputs = self.captured
        for held, fresh in zip(inputs, window, strict=True):
            held.copy_(fresh)
        replay.replay()

    def _step(self, window: Window) -> None:
        self.loss.zero_grad()
        with self.precision:
            loss: Tensor = self.loss(window)
        loss.backward()
        norm = torch.nn.utils.get_total_norm([p.grad for p in self.parameters if p.grad is not None], foreach=True)
        failed, scale = (~norm.isfinite()).float(), (norm / LARGEST_GRADIENT).clamp(min=1)
        # The fused optimiser reads these two, as it does for a gradient scaler: it clips and skips on the device.
        vars(self.optimizer).update(grad_scale=scale, found_inf=failed)
        self.optimizer.step()
        with self.precision:
            self.muon.step(self.rate, scale, failed)
        self.skipped += failed

    def state_dict(self) -> dict[str, Any]:
        momenta = [stack.momentum for stack in self.muon.stacks]
        return {"adam": self.optimizer.state_dict(), "muon": momenta, "skipped": self.skipped}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        self.optimizer.load_state_dict(state["adam"])
        self.skipped = state["skipped"]
        for stack, momentum in zip(self.muon.stacks, state["muon"], strict=True):
            stack.momentum = momentum
