"""PyG's `NeighborLoader` over the dense graph, with a sampler that needs no pyg-lib."""

from copy import copy
from typing import Any, NamedTuple

import torch
from torch import Tensor
from torch_geometric.data import HeteroData
from torch_geometric.loader import NeighborLoader
from torch_geometric.sampler import BaseSampler, NodeSamplerInput

from gnban_rdl.forecasters.gnban.paper.graph import Graph, Window


class Seeds(NamedTuple):
    """A seed is a series and the first step of its forecast."""

    series: Tensor
    time: Tensor

    def take(self, positions: Tensor | slice) -> "Seeds":
        return Seeds(self.series[positions], self.time[positions])


def every_series(graph: Graph, time: int) -> Seeds:
    return Seeds(torch.arange(len(graph)), torch.full((len(graph),), time))


class LastSalesSampler(BaseSampler):
    """The sales of the last `graph.past` steps where `time < seed_time`, padded to one shape."""

    def __init__(self, graph: Graph) -> None:
        self.graph = graph

    def sample_from_nodes(self, index: NodeSamplerInput, **_: Any) -> Window:
        return self.graph.window(index.node, index.time)

    def sample_from_edges(self, *_: Any, **__: Any) -> Window:
        raise NotImplementedError("A forecast's seed is a node.")


class WindowLoader(NeighborLoader):
    """Yields the windows of the seeds, on the graph's device."""

    def __init__(self, graph: Graph, seeds: Seeds, batch_size: int, shuffle: bool = False) -> None:
        # A slice per batch where they are in order: a list of positions costs a copy to the device at every step.
        slices = [slice(first, first + batch_size) for first in range(0, len(seeds.series), batch_size)]
        in_order = {"sampler": slices, "batch_size": None, "generator": torch.Generator()}
        self.seeds = Seeds(*(part.to(graph.sales.device) for part in seeds))
        super().__init__(
            HeteroData(series={"num_nodes": len(graph)}),
            num_neighbors=[graph.past],
            input_nodes=("series", seeds.series),
            input_time=seeds.time,
            time_attr="time",
            temporal_strategy="last",
            neighbor_sampler=LastSalesSampler(graph),
            filter_per_worker=False,
            **({"shuffle": True, "batch_size": batch_size} if shuffle else in_order),
        )

    def collate_fn(self, index: range | list[int]) -> tuple[Tensor | slice, Window]:
        positions = slice(index.start, index.stop) if isinstance(index, range) else torch.tensor(index)
        # Not a new `NodeSamplerInput`: it would take the seeds to the host, and every step would wait for the GPU.
        seeds = copy(self.input_data)
        seeds.node, seeds.time = self.seeds.take(positions)
        return positions, self.node_sampler.sample_from_nodes(seeds)

    def filter_fn(self, out: tuple[Tensor | slice, Window]) -> Window:
        """The sampler has already joined the features to the nodes."""
        return out[1]
