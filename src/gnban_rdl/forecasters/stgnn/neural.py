"""Training and forecasting for a network that reads a window of features."""

import math
from abc import abstractmethod
from typing import ClassVar

import numpy as np
import torch
from pydantic import Field, PositiveFloat, PositiveInt
from rich.console import Console
from rich.progress import track
from torch import Tensor, nn
from torch.optim.lr_scheduler import ReduceLROnPlateau

from gnban_rdl.errors import GnbanError
from gnban_rdl.forecasters.stgnn.one_step import OneStepForecaster, Settings, moments
from gnban_rdl.runtime.devices import choose_device

VALIDATION_SHARE = 0.15  # the latest windows of the training period


class NeuralSettings(Settings):
    epochs: PositiveInt = 100
    learning_rate: PositiveFloat = 1e-3
    batch_size: PositiveInt = 8  # windows, each of all series
    hidden: PositiveInt = 32
    dropout: float = Field(0.2, ge=0, lt=1)


class NeuralForecaster(OneStepForecaster):
    """The network's output, times a scale, is added to a base on the log scale. Subclasses say what those are."""

    settings_type: ClassVar[type[Settings]] = NeuralSettings
    window: ClassVar[int]
    weight_decay: ClassVar[float]

    @abstractmethod
    def network(self) -> nn.Module: ...

    @abstractmethod
    def base(self, log_target: np.ndarray) -> np.ndarray:
        """[series, steps + 1] from [series, steps]; NaN where there is none."""

    @property
    def device(self) -> torch.device:
        return choose_device(self.options.device)

    def prepared(self, inputs: np.ndarray) -> np.ndarray:
        return inputs

    def windows(self, inputs: np.ndarray) -> Tensor:
        """[windows, series, window, features], as a view of the standardised inputs."""
        standard = torch.from_numpy((inputs - self.arrays["center"]) / self.arrays["spread"]).float().to(self.device)
        return standard.unfold(1, self.window, 1).permute(1, 0, 3, 2)

    def learn(self, inputs: np.ndarray, target: np.ndarray) -> None:
        inputs = self.prepared(inputs)
        self.arrays["center"], self.arrays["spread"] = moments(inputs[:, 1:], axis=(0, 1))
        log_target = np.log1p(target)
        change = (log_target - self.base(log_target)[:, :-1])[:, self.window :]
        usable = np.flatnonzero(~np.isnan(change).all(axis=0))
        if len(usable) < 2:
            raise GnbanError(f"{self.options.model} needs known sales after the first {self.window} steps.")
        self.arrays["scale"] = moments(change, axis=(0, 1))[1].ravel()
        wanted = torch.from_numpy((change / self.arrays["scale"]).T).float().to(self.device)  # [windows, series]
        with torch.random.fork_rng():
            torch.manual_seed(self.options.seed)
            self.train(self.windows(inputs[:, 1:]), wanted, torch.from_numpy(usable))

    def train(self, windows: Tensor, wanted: Tensor, usable: Tensor) -> None:
        network, settings = self.network().to(self.device), self.settings
        optimizer = torch.optim.AdamW(network.parameters(), settings.learning_rate, weight_decay=self.weight_decay)
        scheduler = ReduceLROnPlateau(optimizer, factor=0.5)
        held_out = math.ceil(VALIDATION_SHARE * len(usable))
        training, validation = usable[:-held_out], usable[-held_out:]

        def losses(batch: Tensor) -> Tensor:
            known = ~wanted[batch].isnan()
            return nn.functional.smooth_l1_loss(network(windows[batch])[known], wanted[batch][known], reduction="none")

        best, quiet = math.inf, not self.options.progress
        for epoch in track(range(settings.epochs), "Training", console=Console(stderr=True), disable=quiet):
            network.train()
            for batch in training[torch.randperm(len(training))].split(settings.batch_size):
                optimizer.zero_grad()
                losses(batch).mean().backward()
                optimizer.step()
            network.eval()
            with torch.no_grad():
                loss = torch.cat([losses(batch) for batch in validation.split(settings.batch_size)]).mean().item()
            scheduler.step(loss)
            if loss < best:
                best, self.training = loss, {"best_epoch": epoch + 1, "validation_loss": loss}
                self.arrays |= {f"network.{name}": w.cpu().numpy().copy() for name, w in network.state_dict().items()}
        if best == math.inf:
            raise GnbanError(f"The training of {self.options.model} diverged: lower its learning_rate.")

    def trained(self) -> nn.Module:
        with torch.device("meta"):  # draws no random weights
            network = self.network()
        weights = {name: torch.tensor(self.arrays[f"network.{name}"]) for name in network.state_dict()}
        network.load_state_dict(weights, assign=True)
        return network.requires_grad_(False).to(self.device).eval()

    def next_step(self, inputs: np.ndarray, target: np.ndarray) -> np.ndarray:
        windows = self.windows(self.prepared(inputs[:, -self.window :]))
        change = self.trained()(windows)[0].cpu().numpy() * self.arrays["scale"]
        return np.expm1(np.nan_to_num(self.base(np.log1p(target))[:, -1]) + change.astype(float))
