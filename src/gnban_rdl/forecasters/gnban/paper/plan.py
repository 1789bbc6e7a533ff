"""Which windows the paper trains on, and for how long."""

import math

import torch

from gnban_rdl.data.step import DAYS_A_WEEK
from gnban_rdl.errors import GnbanError
from gnban_rdl.forecasters.gnban.paper.graph import CHUNK, Graph
from gnban_rdl.forecasters.gnban.paper.loader import Seeds, WindowLoader, every_series
from gnban_rdl.forecasters.gnban.paper.settings import PaperSettings
from gnban_rdl.forecasters.gnban.training.trainer import Plan, across_ranks


def training_seeds(graph: Graph) -> Seeds:
    """The weeks' first steps whose horizon ends before the validation window and has no more than half zeros."""
    horizon = graph.schema.horizon
    times = torch.arange(graph.observed - 2 * horizon + 1)[1:]
    if graph.schema.step.days < DAYS_A_WEEK:
        dates = graph.dates[times.numpy()]
        times = times[torch.from_numpy((dates.day_of_week == 0) & (dates.hour == 0))]
    sales = graph.observed_sales.unfold(1, horizon, 1)
    dense = torch.cat([(chunk[:, times] > 0).sum(-1) * 2 >= horizon for chunk in sales.split(CHUNK)])
    series, position = dense.nonzero().T
    return Seeds(series, times[position])


def paper_plan(graph: Graph, settings: PaperSettings, device: torch.device) -> Plan:
    seeds, size = training_seeds(graph), settings.batch_size
    count = len(seeds.series)
    if across_ranks(count == 0, device):
        raise GnbanError(
            "The paper's recipe found no training window with sales on half its steps: "
            "use a longer history or the default recipe."
        )
    # Ranks must take equally many steps, and a CUDA graph needs full batches, so an epoch wraps round.
    batches = math.ceil(across_ranks(count, device) / size)

    def epoch(_: int) -> WindowLoader:
        return WindowLoader(graph, seeds.take(torch.randperm(count)[torch.arange(batches * size) % count]), size)

    def validation() -> WindowLoader:
        return WindowLoader(graph, every_series(graph, graph.observed - graph.schema.horizon), size)

    return Plan(settings.epochs, settings.epochs * batches, epoch, lambda _: 1.0, validation, settings.patience)
