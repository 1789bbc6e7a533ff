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
from gnban_rdl.forecasters.gnban.training.trainer import Plan, Trainer, one_cycle
from gnban_rdl.forecasters.protocol import Options
from gnban_rdl.runtime import ranks

BUDGET, BUDGET_POWER, BUDGET_STEPS = 0.03, 0.7, 400
ROUND, DRAWN = 48, 8  # batches between checkpoints, and batches drawn at a time
AHEAD = 8  # forecast steps of a training window
VOLUME_SPANS, LEAST_VOLUME = 4, 0.05  # of the recent past, over which volume counts; of the mean, added to every series
HELD_OUT_SHARE = 0.25  # of the history, at most
# The shares of the change that are tried on the held-out window, and the gain that each must show beyond the others.
# A change must pay, since it wears away what the network knows of cases that this data lacks.
SHARES = {0.0: 0, 0.5: 0.005, 1.0: 0.015}
SHORT_RUN = 25  # steps; a longer run takes smaller ones
CHECKED, CHECKED_EACH, CHECKED_AHEAD = 1024, 4, 14  # its windows: at most, and for each series; the steps of each
LARGEST_ERROR = 5  # so that no one series decides


def step_budget(series: int, observed: int) -> int:
    """Grows more slowly than the data. Old steps, which are seldom drawn, do not count."""
    return math.ceil(BUDGET * (series * min(observed, BUDGET_STEPS)) ** BUDGET_POWER)


class Seeds:
    """The seeds from step `first` up to `end`: recent ones more often, and those of series that were selling more.

    A weight looks only at sales before its seed. One that saw later sales would teach that slow series recover.
    """

    def __init__(self, graph: Graph, settings: DefaultSettings, first: int, end: int) -> None:
        self.graph, self.steps, rows = graph, torch.arange(first, end), graph.rows
        sums = rows.totals.sums
        lately = sums[:, first:end] - sums[:, (self.steps - VOLUME_SPANS * rows.rhythm.recent).clamp(min=0)]
        volume = lately.real / lately.imag
        weights = (volume / volume.nanmean()).nan_to_num_(0).add_(LEAST_VOLUME).pow_(settings.volume_power)
        weights *= (lately.imag > 0) * 0.5 ** ((end - self.steps) * rows.step.days / settings.half_life)
        self.edges = weights.flatten().cumsum(0, dtype=torch.float64)

    def __bool__(self) -> bool:
        return bool(self.edges[-1:].sum() > 0)

    def windows(self, count: int, horizon: int, ahead: int, end: int) -> Window:
        """Each with `ahead` steps that are spread over the horizon, and lie before step `end`."""
        drawn = torch.searchsorted(self.edges, (1 - torch.rand(count, dtype=torch.float64)) * self.edges[-1])
        series, seed = drawn // len(self.steps), self.steps[drawn % len(self.steps)]
        room, ahead = (end - seed).clamp(max=horizon)[:, None], min(ahead, horizon)
        places = (torch.arange(ahead) + torch.rand(count, ahead)) / ahead
        return sample(self.graph, series, seed, (places * room).long().minimum(room - 1))


def fine_tune(
    network: Network, graph: Graph, horizon: int, steps: int, settings: DefaultSettings, options: Options, data: object
) -> dict[str, Any]:
    """Train `network` in place, and say how it went. `data` names the data for the checkpoints."""
    device, steps = next(network.parameters()).device, math.ceil(steps / ranks.world())
    end = graph.observed - min(horizon, int(HELD_OUT_SHARE * graph.observed))  # of the training targets
    training, held_out = Seeds(graph, settings, 1, end), Seeds(graph, settings, end, min(end + 1, graph.observed))
    if not (training and held_out):
        return {"steps": 0}

    def batches(done: int) -> Iterator[Window]:
        count, size = min(ROUND, steps - done * ROUND), settings.batch_size
        for first in range(0, count, DRAWN):
            pool = training.windows(min(DRAWN, count - first) * size, horizon, AHEAD, end)
            yield from (pool.take(slice(at, at + size)) for at in range(0, len(pool.level), size))

    start = _copied(network)
    plan = Plan(
        math.ceil(steps / ROUND), steps, batches, lambda done: one_cycle(done) * min(1, SHORT_RUN / steps) ** 0.5
    )
    summary = Trainer(Loss(network).to(device), settings, device).train(plan, options, data)
    with torch.random.fork_rng([]):
        torch.manual_seed(options.seed)
        check = held_out.windows(min(CHECKED, CHECKED_EACH * len(graph)), horizon, CHECKED_AHEAD, graph.observed)
    return summary | _keep_best(network, start, moved(check, device))


@torch.no_grad()
def _keep_best(network: Network, start: list[Tensor], check: Window) -> dict[str, float]:
    tuned = _copied(network)

    def move(share: float) -> None:
        for weights, before, after in zip(network.parameters(), start, tuned, strict=True):
            weights.copy_(before.lerp(after, share))

    def error(share: float) -> float:
        move(share)
        errors = scaled_errors(check, network(check)).nan_to_num(LARGEST_ERROR).clamp(max=LARGEST_ERROR)
        return float(errors[(check.target >= 0).any(1)].mean().nan_to_num())

    errors = {share: error(share) for share in SHARES}
    kept = min(errors, key=lambda share: errors[share] * (1 + SHARES[share]))
    move(kept)
    return {"kept": kept, "held_out_error": errors[kept], "pretrained_error": errors[0]}


def _copied(network: Network) -> list[Tensor]:
    return [weights.detach().clone() for weights in network.parameters()]
