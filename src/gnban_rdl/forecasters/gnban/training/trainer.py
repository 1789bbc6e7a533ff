"""The training loop, in rounds. A run that is stopped picks up after its last saved round, to the same result."""

import hashlib
import math
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from io import BytesIO
from pathlib import Path
from typing import Any

import torch
from torch import Tensor, nn

from gnban_rdl.errors import GnbanError
from gnban_rdl.forecasters.gnban.training.settings import Settings
from gnban_rdl.forecasters.gnban.training.stepper import Batch, Stepper, moved
from gnban_rdl.forecasters.protocol import Options
from gnban_rdl.runtime import ranks
from gnban_rdl.runtime.atomic import replacing

CHECKPOINT_SECONDS = 10
WARM_UP_SHARE = 0.05


def one_cycle(done: float) -> float:
    return min(done / WARM_UP_SHARE, (1 - done) / (1 - WARM_UP_SHARE))


@dataclass(frozen=True)
class Plan:
    """Ranks must get equally many batches, and a CUDA graph needs them all of one shape."""

    rounds: int
    steps: int  # in all rounds together
    batches: Callable[[int], Iterable[Batch]]  # a round's; torch's generator is seeded by the round and the rank
    rate: Callable[[float], float] = one_cycle  # the share of the learning rate, by the share of the steps done
    validation: Callable[[], Iterable[Batch]] | None = None  # scored after each round; the best round is kept
    patience: float = math.inf  # rounds
    may_keep_start: bool = False  # the starting weights are scored too, and stay if no round beats them


def across_ranks(value: float, device: torch.device) -> float:
    """The mean over the ranks."""
    mean = torch.tensor(value / ranks.world(), dtype=torch.float64, device=device)
    if ranks.world() > 1:
        torch.distributed.all_reduce(mean)
    return mean.item()


class Trainer:
    """Fits a network on `device` whose `forward(batch)` is the mean loss. Muon trains the matrices `hidden`."""

    def __init__(
        self, network: nn.Module, settings: Settings, device: torch.device, hidden: Sequence[Tensor] = ()
    ) -> None:
        ranks.start()
        self.network, self.settings, self.device = network, settings, device
        self.stepper = Stepper(network, settings, device, hidden)

    def train(self, plan: Plan, options: Options, data: object = None) -> dict[str, Any]:
        """Fit the network, and say how it went. A checkpoint serves only a run whose `data` has the same repr."""
        checkpoint = self._checkpoint(plan, options, data)
        state: dict[str, Any] = {"rounds": 0, "steps": 0, "best_round": 0, "best_loss": math.inf, "best": None}
        if checkpoint and checkpoint.exists():
            state = self._resume(checkpoint)
        started = saved = time.monotonic()
        first_step = state["steps"]
        with (
            torch.random.fork_rng([self.device] if self.device.type == "cuda" else []),
            _progress(options.progress and ranks.rank() == 0, first_step, plan.steps) as advance,
        ):
            if plan.may_keep_start and not first_step:
                self._keep_if_best(plan, state)
            while state["rounds"] < plan.rounds and state["rounds"] - state["best_round"] < plan.patience:
                torch.manual_seed(hash((options.seed, ranks.rank(), state["rounds"])))
                self.network.train()
                for batch in plan.batches(state["rounds"]):
                    self.stepper(batch, self.settings.learning_rate * plan.rate((state["steps"] + 0.5) / plan.steps))
                    state["steps"] += 1
                    advance()
                state["rounds"] += 1
                self._require_progress(state["steps"])
                self._keep_if_best(plan, state)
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
        self.network.eval()
        return summary

    def _require_progress(self, steps: int) -> None:
        if (skipped := int(self.stepper.skipped)) > steps / 2:
            raise GnbanError(
                f"Training failed: {skipped} of {steps} batches were not finite. "
                "Look for extreme values in the data, or lower learning_rate."
            )

    def _keep_if_best(self, plan: Plan, state: dict[str, Any]) -> None:
        if plan.validation and (loss := self._loss(plan.validation())) < state["best_loss"]:
            best = {name: value.clone() for name, value in self.network.state_dict().items()}
            state.update(best_round=state["rounds"], best_loss=loss, best=best)

    @torch.no_grad()
    def _loss(self, batches: Iterable[Batch]) -> float:
        self.network.eval()
        total, examples = 0, 0
        with self.stepper.precision:
            for batch in batches:
                total += self.network(moved(batch, self.device)) * len(batch[0])
                examples += len(batch[0])
        return across_ranks(float(total), self.device) / across_ranks(examples, self.device)

    def _checkpoint(self, plan: Plan, options: Options, data: object) -> Path | None:
        """Named after the data, the settings and the first weights, so that only the same run resumes from it."""
        if not options.checkpoints:
            return None
        run = (data, options.model, options.seed, self.settings, plan.steps, self.device.type, ranks.world())
        digest = hashlib.sha256(repr(run).encode())
        for weights in self.network.parameters():
            digest.update(weights.detach().cpu().numpy().tobytes())
        return options.checkpoints / f"{digest.hexdigest()[:16]}.pt"

    def _save(self, checkpoint: Path, state: dict[str, Any]) -> None:
        content = BytesIO()  # so that a full disk is a plain OSError, which torch.save would turn into a RuntimeError
        torch.save([self.network.state_dict(), self.stepper.state, state], content)
        with replacing(checkpoint) as draft:
            draft.write_bytes(content.getbuffer())

    def _resume(self, checkpoint: Path) -> dict[str, Any]:
        network, stepper, state = torch.load(checkpoint, self.device, weights_only=True)
        self.network.load_state_dict(network)
        for held, saved in zip(self.stepper.state, stepper, strict=True):
            held.copy_(saved)
        return state


@contextmanager
def _progress(show: bool, done: int, steps: int) -> Iterator[Callable[[], None]]:
    if not show:
        yield lambda: None
        return
    from rich.console import Console
    from rich.progress import Progress

    with Progress(console=Console(stderr=True), transient=True) as bar:
        task = bar.add_task("Training", total=steps, completed=done)
        yield lambda: bar.advance(task)
