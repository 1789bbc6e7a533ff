"""PyG's `NeighborLoader` over the dense graph, with a sampler that needs no pyg-lib."""

from copy import copy
from typing import Any

import torch
from torch import Tensor
from torch_geometric.data import HeteroData
from torch_geometric.loader import NeighborLoader
from torch_geometric.sampler import BaseSampler, NodeSamplerInput

from gnban_rdl.forecasters.gnban.graph.graph import Graph, Window


class LastSalesSampler(BaseSampler):
    """The sales of the last `graph.past` steps where `time < seed_time`, padded to one shape."""

    def __init__(self, graph: Graph) -> None:
        self.graph = graph

    def sample_from_nodes(self, index: NodeSamplerInput, **_: Any) -> Window:
        return self.graph.window(index.node, index.time)

    def sample_from_edges(self, *_: Any, **__: Any) -> Window:
        raise NotImplementedError("A forecast's seed is a node.")


class WindowLoader(NeighborLoader):
    """Yields the windows of the seeds `(series, time)` in order, on `device`."""

    def __init__(self, graph: Graph, series: Tensor, time: Tensor, batch_size: int, device: torch.device) -> None:
        self.device = device
        self.series, self.time = series.to(graph.sales.device), time.to(graph.sales.device)
        super().__init__(
            HeteroData(series={"num_nodes": len(graph)}),
            num_neighbors=[graph.past],
            input_nodes=("series", series),
            input_time=time,
            time_attr="time",
            temporal_strategy="last",
            neighbor_sampler=LastSalesSampler(graph),
            filter_per_worker=False,
            # A slice per batch: a list of positions would cost a copy to the device at every step.
            sampler=[slice(first, first + batch_size) for first in range(0, len(series), batch_size)],
            batch_size=None,
            generator=torch.Generator(),
        )

    def collate_fn(self, index: range) -> Window:
        # Not a new `NodeSamplerInput`: it would take the seeds to the host, and every step would wait for the GPU.
        seeds, batch = copy(self.input_data), slice(index.start, index.stop)
        seeds.node, seeds.time = self.series[batch], self.time[batch]
        return self.node_sampler.sample_from_nodes(seeds)

    def filter_fn(self, out: Window) -> Window:
        """The sampler has already joined the features to the nodes."""
        return Window(*(tensor.to(self.device, non_blocking=True) for tensor in out))
