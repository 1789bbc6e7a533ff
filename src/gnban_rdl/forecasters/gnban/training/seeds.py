"""Which windows to train on. A seed is a series and the first step of its forecast."""

from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from gnban_rdl.data.panel import Panel, Step
from gnban_rdl.forecasters.gnban.graph.graph import CHUNK, Graph
from gnban_rdl.forecasters.gnban.graph.seasons import DAYS
from gnban_rdl.forecasters.gnban.settings import DefaultSettings

BLOCK = {"day": 14, "week": 2, "month": 1}  # steps whose seeds share one weight
NEW_VOLUME, LEAST_VOLUME = 0.3, 0.05  # of the mean: assumed of a series with no history, and added to every series


class Seeds(NamedTuple):
    series: Tensor
    time: Tensor

    def take(self, positions: Tensor | slice) -> "Seeds":
        return Seeds(self.series[positions], self.time[positions])


def rank_series(history: Panel) -> np.ndarray:
    """An order of the series that follows from their sales, so that renaming them changes nothing."""
    weights = np.random.default_rng(0).random(history.observed)
    chunks = (history.target[first : first + CHUNK] for first in range(0, len(history), CHUNK))
    return np.concatenate([(np.fmax(chunk, -1) * weights).sum(1) for chunk in chunks]).argsort(kind="stable")


def every_series(graph: Graph, time: int) -> Seeds:
    return Seeds(torch.arange(len(graph)), torch.full((len(graph),), time))


def paper_seeds(graph: Graph, step: Step) -> Seeds:
    """Mondays whose horizon ends before the validation window and has no more than half zeros."""
    times = torch.arange(graph.observed - 2 * graph.horizon + 1)[1:]
    if step == "day":
        times = times[torch.from_numpy(graph.dates.day_of_week.to_numpy()[times.numpy()] == 0)]
    sales = graph.observed_sales.unfold(1, graph.horizon, 1)
    dense = torch.cat([(chunk[:, times] > 0).sum(-1) * 2 >= graph.horizon for chunk in sales.split(CHUNK)])
    series, position = dense.nonzero().T
    return Seeds(series, times[position])


def drawn_seeds(graph: Graph, step: Step, settings: DefaultSettings, count: int) -> Seeds:
    """Any step up to the origin: recent ones more often, and series that were selling more at the time.

    A weight looks only at sales before its seeds. One that saw later sales would teach that slow series recover.
    """
    size = BLOCK[step]
    blocks = -(-graph.observed // size)
    skipped = blocks * size - graph.observed  # the blocks end at the origin
    age = torch.arange(blocks - 1, -1, -1) * size * DAYS[step]
    recency = 0.5 ** (age / settings.half_life)
    distance = torch.arange(blocks) - torch.arange(blocks)[:, None]
    trailing = (distance > 0) * 0.75 ** distance.clamp(min=0)  # [blocks, blocks]
    volumes, usable = [], []
    for chunk in graph.observed_sales.split(CHUNK):
        sales = torch.nn.functional.pad(chunk, (skipped, 0), value=torch.nan).unflatten(1, (blocks, size))
        counts = (sales >= 0).sum(-1).float()
        volumes.append((sales.nansum(-1) @ trailing) / (counts @ trailing))
        usable.append(counts > 0)
    volume = torch.cat(volumes)
    typical = volume.nanmean().nan_to_num(1).clamp(min=1e-12)
    weights = ((volume / typical).nan_to_num(NEW_VOLUME) + LEAST_VOLUME) ** settings.volume_power
    weights *= torch.cat(usable) * recency
    edges = weights.flatten().cumsum(0, dtype=torch.float64)
    drawn = torch.searchsorted(edges, torch.rand(count, dtype=torch.float64) * edges[-1]).clamp(max=len(edges) - 1)
    time = drawn % blocks * size - skipped + torch.randint(size, (count,))
    return Seeds(drawn // blocks, time.clamp(min=1))
