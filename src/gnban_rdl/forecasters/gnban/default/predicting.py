"""The network's forecasts of every series, as a `Prediction` whose parts multiply to its mean."""

from collections.abc import Iterator

import numpy as np
import torch
from torch import Tensor

from gnban_rdl.forecasters.distribution import Distribution
from gnban_rdl.forecasters.gnban.default.design import QUERIES
from gnban_rdl.forecasters.gnban.default.effects.occasions import SEASONAL, holiday_names
from gnban_rdl.forecasters.gnban.default.network import Forecast, Network
from gnban_rdl.forecasters.gnban.default.preparing import Prepared
from gnban_rdl.forecasters.gnban.default.rhythm import Rhythm
from gnban_rdl.forecasters.gnban.default.windows import sample
from gnban_rdl.forecasters.gnban.training.stepper import moved
from gnban_rdl.forecasters.protocol import Prediction

BATCH_CELLS = {"cpu": 8_000, "cuda": 250_000}  # series times forecast steps
ATTENDED = {"trend": "level", "seasonal": "year"}  # the query that each block leans on most


@torch.no_grad()
def prediction(network: Network, prepared: Prepared, quantiles: tuple[float, ...], explain: bool) -> Prediction:
    history, (_, by_factor, own_evidence), whole = prepared.history, prepared.logs, prepared.whole_units
    found = _gathered(_forecasts(network, prepared), len(history))
    del prepared, _  # as large as the sales, twice
    mean = found.log_mean.exp()
    factors = {name: found.trust * log for name, log in by_factor.items()}
    lasting = _not_seasonal(found) if history.horizon >= history.step.cycle else 0
    seasonal = found.seasonal - lasting + factors.pop(SEASONAL, 0)
    effects = {column.name: torch.zeros_like(mean) for column in history.columns if column.known} | factors
    parts = {
        "trend": found.trend + lasting,
        "seasonal": seasonal,
        "generic": found.generic,
        "drivers": sum(factors.values(), torch.zeros_like(mean)),
    }
    level = (found.log_mean - sum(parts.values())).mean(1, keepdim=True).expand_as(mean)

    distribution = Distribution(found.shape.mul_(mean[..., None]).numpy(), whole)
    edges = Rhythm.of(history.step).edges.numpy()
    attention = {block: found.attention[:, QUERIES.index(query)].flip(1).numpy() for block, query in ATTENDED.items()}
    return Prediction(
        mean.numpy(),
        distribution.quantiles(quantiles),
        {name: log.exp().numpy() for name, log in ({"level": level} | parts).items()},
        {name: log.exp().numpy() for name, log in effects.items()},
        attention if explain else {},
        np.column_stack([edges[1:], edges[:-1] + 1])[::-1] if explain else None,
        distribution=distribution,
        own_evidence={name: share.numpy() for name, share in own_evidence.items()},
        holidays=holiday_names(history),
    )


def _gathered(batches: Iterator[Forecast], series: int) -> Forecast:
    """Written into place as they come, so that the batches' memory is used again."""
    whole, done = None, 0
    for batch in batches:
        whole = whole or Forecast(*(part.new_empty(series, *part.shape[1:]) for part in batch))
        for every, part in zip(whole, batch, strict=True):
            every[done : done + len(part)] = part
        done += len(batch.trend)
    assert whole is not None
    return whole


def _not_seasonal(found: Forecast) -> Tensor:
    """[B, 1] bases overlap: what lasts the whole horizon is the trend's, unless earlier years show it too."""
    lasting = found.seasonal.exp().mean(1, keepdim=True).log()
    least, most = found.years.aminmax(dim=1, keepdim=True)
    return lasting - lasting.clamp(least.clamp(max=0), most.clamp(min=0))


def _forecasts(network: Network, prepared: Prepared) -> Iterator[Forecast]:
    """Batch by batch, on the host, with `log_mean` in units. bfloat16 would drown a what-if's small changes."""
    device, horizon = next(network.parameters()).device, prepared.history.horizon
    for chunk in prepared.chunks:
        graph = prepared.graph(chunk)
        for series in torch.arange(len(graph)).split(max(1, BATCH_CELLS[device.type] // horizon)):
            seed, ahead = torch.full_like(series, graph.observed), torch.arange(horizon).expand(len(series), -1)
            window = sample(graph, series, seed, ahead)
            found = Forecast(*(part.cpu() for part in network(moved(window, device))))
            yield found._replace(log_mean=found.log_mean + window.level.log())
