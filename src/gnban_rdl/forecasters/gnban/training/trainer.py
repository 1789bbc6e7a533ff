"""The training loop, in rounds. A run that is stopped picks up after its last saved round, to the same result."""

import math
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch
from rich.console import Console
from rich.progress import Progress

from gnban_rdl.errors import GnbanError
from gnban_rdl.forecasters.gnban.graph.graph import Graph
from gnban_rdl.forecasters.gnban.graph.loader import WindowLoader
from gnban_rdl.forecasters.gnban.network.network import Network
from gnban_rdl.forecasters.gnban.settings import Settings
from gnban_rdl.forecasters.gnban.training.seeds import Seeds
from gnban_rdl.forecasters.gnban.training.stepper import Stepper
from gnban_rdl.runtime import ranks

CHECKPOINT_SECONDS = 10
WARM_UP_SHARE = 0.05


@dataclass(frozen=True)
class Plan:
    rounds: int
    steps: int  # in all rounds together
    seeds: Callable[[int], Seeds]  # a round's, in whole batches
    rate: Callable[[float], float]  # the share of the learning rate, by the share of the steps done
    validation: Seeds | None = None  # scored after each round; the best round is kept
    patience: float = math.inf


def one_cycle(done: float) -> float:
    return min(done / WARM_UP_SHARE, (1 - done) / (1 - WARM_UP_SHARE))


def across_ranks(value: float, device: torch.device) -> float:
    """The mean over the ranks."""
    mean = torch.tensor(value / ranks.world(), dtype=torch.float64, device=device)
    if ranks.world() > 1:
        torch.distributed.all_reduce(mean)
    return mean.item()


class Trainer:
    def __init__(self, network: Network, graph: Graph, settings: Settings, device: torch.device) -> None:
        self.network, self.graph, self.device = network, graph, device
        self.batch_size, self.learning_rate = settings.batch_size, settings.learning_rate
        self.stepper = Stepper(network, settings, device)

    def train(self, plan: Plan, seed: int, checkpoint: Path | None, show: bool) -> dict[str, Any]:
        """Fit the network, and say how it went."""
        state: dict[str, Any] = {"rounds": 0, "steps": 0, "best_round": 0, "best_loss": math.inf, "best": None}
        if checkpoint and checkpoint.exists():
            state = self._resume(checkpoint)
        started = saved = time.monotonic()
        first_step = state["steps"]
        with Progress(console=Console(stderr=True), disable=not show or ranks.rank() > 0, transient=True) as bar:
            task = bar.add_task("Training", total=plan.steps, completed=first_step)
            while state["rounds"] < plan.rounds and state["rounds"] - state["best_round"] < plan.patience:
                torch.manual_seed(hash((seed, ranks.rank(), state["rounds"])))
                self.network.train()
                for window in self._loader(plan.seeds(state["rounds"])):
                    self.stepper(window, self.learning_rate * plan.rate((state["steps"] + 0.5) / plan.steps))
                    state["steps"] += 1
                    bar.advance(task)
                state["rounds"] += 1
                self._require_progress(state["steps"])
                if plan.validation and (loss := self._loss(plan.validation)) < state["best_loss"]:
                    best = {name: value.clone() for name, value in self.network.state_dict().items()}
                    state.update(best_round=state["rounds"], best_loss=loss, best=best)
                if checkpoint and ranks.rank() == 0 and time.monotonic() - saved >= CHECKPOINT_SECONDS:
                    self._save(checkpoint, state)
                    saved = time.monotonic()
        summary = {
            "device": self.device.type,
            "steps": state["steps"],
            "resumed_at_step": first_step,
            "skipped_batches": int(self.stepper.skipped),
            "seconds": time.monotonic() - started,
        }
        if state["best"]:
            self.network.load_state_dict(state["best"])
            summary.update(epochs=state["rounds"], best_epoch=state["best_round"], validation_loss=state["best_loss"])
        return summary

    def _loader(self, seeds: Seeds) -> WindowLoader:
        return WindowLoader(self.graph, *seeds, self.batch_size, self.device)

    def _require_progress(self, steps: int) -> None:
        if (skipped := int(self.stepper.skipped)) > steps / 2:
            raise GnbanError(
                f"Training failed: {skipped} of {steps} batches were not finite. "
                "Look for extreme values in the data, or lower learning_rate."
            )

    @torch.no_grad()
    def _loss(self, seeds: Seeds) -> float:
        self.network.eval()
        with self.stepper.precision:
            total = sum(self.network(window) * len(window.target) for window in self._loader(seeds))
        return across_ranks(float(total), self.device) / across_ranks(len(seeds.series), self.device)

    def _save(self, checkpoint: Path, state: dict[str, Any]) -> None:
        checkpoint.parent.mkdir(parents=True, exist_ok=True)
        held = [self.network.state_dict(), self.stepper.state_dict(), state]
        partial = checkpoint.with_suffix(".partial")
        with partial.open("wb") as file:
            torch.save(held, file)
        partial.replace(checkpoint)

    def _resume(self, checkpoint: Path) -> dict[str, Any]:
        network, stepper, state = torch.load(checkpoint, self.device, weights_only=True)
        self.network.load_state_dict(network)
        self.stepper.load_state_dict(stepper)
        return state
