"""Fine-tuning on the user's data. The last window is held out, and decides how much of the change is kept."""

import math
from collections.abc import Iterator
from typing import Any

import torch
from torch import Tensor

from gnban_rdl.forecasters.gnban.default.graph import Graph
from gnban_rdl.forecasters.gnban.default.losses import Loss, scaled_errors
from gnban_rdl.forecasters.gnban.default.network import Network
from gnban_rdl.forecasters.gnban.default.settings import DefaultSettings
from gnban_rdl.forecasters.gnban.default.windows import Window, sample
from gnban_rdl.forecasters.gnban.training.stepper import moved
from gnban_rdl.forecasters.gnban.training.trainer import Plan, Trainer
from gnban_rdl.forecasters.protocol import Options
from gnban_rdl.runtime import ranks

ROUND, AHEAD = 16, 8  # steps; forecast steps of a window
LEAST_VOLUME = 0.05  # of the mean, added to every series' when windows are drawn
SHARES = (0.0, 0.5, 1.0)  # of the change that are tried on the held-out window
CHECKED, CHECKED_AHEAD = 1024, 14  # its windows, and the steps of each


def step_budget(cells: int) -> int:
    """Grows with the square root of series times observed steps."""
    return round(0.2 * math.sqrt(cells))


class Windows:
    """Draws windows: recent ones more often, and those of series that were selling more at the time.

    A weight looks only at sales before its seed. One that saw later sales would teach that slow series recover.
    """

    def __init__(self, graph: Graph, settings: DefaultSettings, horizon: int) -> None:
        self.graph, self.horizon = graph, horizon
        sums, rows = graph.rows.totals.sums[:, : graph.observed], graph.rows
        span = 4 * rows.rhythm.recent
        lately = sums - torch.nn.functional.pad(sums, (span, 0))[:, : graph.observed]
        volume = lately.real / lately.imag
        weights = (volume / volume.nanmean().clamp(min=1e-12) + LEAST_VOLUME).nan_to_num_(0) ** settings.volume_power
        age = torch.arange(graph.observed).flip(0) * rows.step.days
        self.weights = weights * (lately.imag > 0) * 0.5 ** (age / settings.half_life)

    def between(self, first: int, end: int) -> Tensor:
        """The running sum of the weights of the seeds from step `first` up to `end`."""
        steps = torch.arange(self.graph.observed)
        return (self.weights * ((steps >= first) & (steps < end))).flatten().cumsum(0, dtype=torch.float64)

    def draw(self, edges: Tensor, end: int, count: int, ahead: int) -> Window:
        """Windows whose targets lie before step `end`."""
        drawn = torch.searchsorted(edges, (1 - torch.rand(count, dtype=torch.float64)) * edges[-1])
        series, seed = drawn // self.graph.observed, drawn % self.graph.observed
        room = (end - seed).clamp(max=self.horizon)[:, None]
        return sample(
            self.graph,
            series,
            seed,
            ((torch.arange(ahead) + torch.rand(count, ahead)) / ahead * room).long().minimum(room - 1),
        )


def fine_tune(
    network: Network, graph: Graph, horizon: int, steps: int, settings: DefaultSettings, options: Options, data: object
) -> dict[str, Any]:
    """Train `network` in place, and say how it went."""
    end = graph.observed - min(horizon, graph.observed // 4)  # of the training targets
    device = next(network.parameters()).device
    windows = Windows(graph, settings, horizon)
    training, held_out = windows.between(1, end), windows.between(end, end + 1)
    if not steps or training[-1] == 0 or held_out[-1] == 0:
        return {"steps": 0}
    steps = math.ceil(steps / ranks.world())

    def batches(done: int) -> Iterator[Window]:
        count, size = min(ROUND, steps - done * ROUND), settings.batch_size
        for first in range(0, count, 4):
            pool = windows.draw(training, end, min(4, count - first) * size, min(AHEAD, horizon))
            yield from (pool.take(slice(at, at + size)) for at in range(0, len(pool.level), size))

    start = [weights.detach().clone() for weights in network.parameters()]
    trainer = Trainer(Loss(network), settings, device, network.hidden_matrices() if settings.muon else ())
    summary = trainer.train(Plan(math.ceil(steps / ROUND), steps, batches), options, data)
    tuned = [weights.detach().clone() for weights in network.parameters()]

    @torch.no_grad()
    def error(share: float) -> float:
        for weights, before, after in zip(network.parameters(), start, tuned, strict=True):
            weights.copy_(before.lerp(after, share))
        return float(scaled_errors(check, network(check)).clamp(max=5).nanmean().nan_to_num())

    with torch.random.fork_rng([]):
        torch.manual_seed(options.seed)
        check = moved(
            windows.draw(held_out, graph.observed, min(CHECKED, 8 * len(graph)), min(CHECKED_AHEAD, horizon)), device
        )
    errors = {share: error(share) for share in SHARES}
    kept = min(errors, key=errors.__getitem__)
    return summary | {"kept": kept, "held_out_error": error(kept), "pretrained_error": errors[0]}
