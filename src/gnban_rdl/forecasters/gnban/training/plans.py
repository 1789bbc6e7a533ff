"""Each recipe's training plan."""

import math

import torch

from gnban_rdl.data.panel import Panel
from gnban_rdl.errors import GnbanError
from gnban_rdl.forecasters.gnban.graph.graph import Graph
from gnban_rdl.forecasters.gnban.graph.loader import WindowLoader
from gnban_rdl.forecasters.gnban.settings import DefaultSettings, PaperSettings
from gnban_rdl.forecasters.gnban.training.seeds import Seeds, drawn_seeds, every_series, paper_seeds
from gnban_rdl.forecasters.gnban.training.trainer import Plan, across_ranks
from gnban_rdl.runtime import ranks

ROUND = 100  # steps
WARM_SHARE = 0.25  # of the budget, when starting from an earlier model


def step_budget(history: Panel) -> int:
    """Grows with the square root of series times observed steps."""
    return max(150, round(0.55 * math.sqrt(history.target.size)))


def default_plan(graph: Graph, history: Panel, settings: DefaultSettings, warm: bool) -> tuple[Plan, Seeds]:
    steps = settings.steps or math.ceil(step_budget(history) * (WARM_SHARE if warm else 1) / ranks.world())
    seeds = drawn_seeds(graph, history.step, settings, steps * settings.batch_size)
    size = ROUND * settings.batch_size

    def batches(done: int) -> WindowLoader:
        return WindowLoader(
            graph, *seeds.take(slice(done * size, (done + 1) * size)), settings.batch_size, graph.sales.device
        )

    return Plan(-(-steps // ROUND), steps, batches), seeds


def paper_plan(graph: Graph, history: Panel, settings: PaperSettings, device: torch.device) -> Plan:
    seeds = paper_seeds(graph, history.step)
    count = len(seeds.series)
    if across_ranks(count == 0, device):
        raise GnbanError(
            "The paper's recipe found no training window with sales on half its steps: "
            "use a longer history or the default recipe."
        )
    # Ranks must take equally many steps, and a CUDA graph needs full batches, so an epoch wraps round.
    batches = math.ceil(across_ranks(count, device) / settings.batch_size)

    def epoch(_: int) -> WindowLoader:
        return load(seeds.take(torch.randperm(count)[torch.arange(batches * settings.batch_size) % count]))

    def load(seeds: Seeds) -> WindowLoader:
        return WindowLoader(graph, *seeds, settings.batch_size, device)

    validation = every_series(graph, graph.observed - graph.horizon)
    return Plan(
        settings.epochs, settings.epochs * batches, epoch, lambda _: 1.0, lambda: load(validation), settings.patience
    )
