"""The same windows as the `HeteroData` batches that RelBench's layers take."""

from typing import Any

import torch
from torch import Tensor
from torch.nn.functional import pad
from torch_frame import TensorFrame, stype
from torch_frame.data import MultiNestedTensor
from torch_geometric.data import HeteroData

from gnban_rdl.forecasters.gnban.paper.graph import Graph, Window
from gnban_rdl.forecasters.gnban.paper.loader import Seeds, WindowLoader
from gnban_rdl.forecasters.gnban.paper.schema import NUMBER

TO_SERIES = ("sales", "f2p_series_id", "series")
TO_SALES = ("series", "rev_f2p_series_id", "sales")


class HeteroLoader(WindowLoader):
    """Each seed has a `series` node, and a `sales` node for each known sale before it. Times are in Unix seconds.

    `node_types`, `edge_types`, `col_names` and `col_stats` are what RelBench's encoders and layers are built from.
    """

    node_types = ("series", "sales")
    edge_types = (TO_SERIES, TO_SALES)

    def __init__(
        self, graph: Graph, seeds: Seeds, batch_size: int, shuffle: bool = False, labels: Tensor | None = None
    ) -> None:
        """`labels` has a row for each seed, and becomes the series' `y`."""
        super().__init__(graph, seeds, batch_size, shuffle)
        self.graph, self.labels, schema = graph, labels, graph.schema
        self.input_ids = torch.arange(len(seeds.series))
        self.seconds = torch.tensor(graph.dates.as_unit("s").astype("int64").to_numpy(), device=graph.sales.device)
        self.static = graph.static
        if not self.static.num_cols:  # one series without ids; torch-frame's models need a column
            ones = graph.sales.new_ones(len(graph), 1)
            self.static = TensorFrame({stype.numerical: ones}, {stype.numerical: [NUMBER.name]})
        timed = {stype.numerical: [schema.sales, *schema.numeric], stype.multicategorical: schema.labelled}
        self.col_names = {
            "series": self.static.col_names_dict,
            "sales": {kind: [feature.name for feature in features] for kind, features in timed.items() if features},
        }
        self.col_stats: dict[str, dict[str, Any]] = {
            "series": dict.fromkeys(self.col_names["series"].get(stype.numerical, ()), NUMBER.stats)
            | {feature.name: feature.stats for feature in schema.categories},
            "sales": {feature.name: feature.stats for features in timed.values() for feature in features},
        }

    def filter_fn(self, out: tuple[Tensor | slice, Window]) -> HeteroData:
        positions, window = out
        seeds = self.seeds.take(positions)
        present = ~window.sales.isnan()
        seed, position = present.nonzero().T
        edges = torch.stack([torch.arange(len(seed), device=seed.device), seed])

        batch = HeteroData()
        batch["series"].update(
            {
                "tf": self.static[seeds.series],
                "n_id": seeds.series,
                "input_id": self.input_ids[positions],
                "batch": torch.arange(len(present)),
                "batch_size": len(present),
                "seed_time": self.seconds[seeds.time],
            }
        )
        if self.labels is not None:
            batch["series"].y = self.labels[positions]
        times = self.seconds[seeds.time[seed] + position - self.graph.past]
        batch["sales"].update({"tf": self._sales_frame(window, present), "time": times, "batch": seed})
        batch[TO_SERIES].edge_index, batch[TO_SALES].edge_index = edges, edges.flip(0)
        return batch.to(seed.device)

    def _sales_frame(self, window: Window, present: Tensor) -> TensorFrame:
        schema = self.graph.schema
        columns = {stype.numerical: window.node_numbers(schema.sales).mT[present]}
        if schema.labelled:
            words = window.members[window.labels.mT[present]].sum(1) > 0  # [nodes, vocabularies]
            blocks = words.split([len(feature.vocabulary) for feature in schema.labelled], 1)
            columns[stype.multicategorical] = MultiNestedTensor.cat([_bags(block) for block in blocks], dim=1)
        return TensorFrame(columns, self.col_names["sales"])


def _bags(words: Tensor) -> MultiNestedTensor:
    """One column of word lists, from [nodes, vocabulary] flags."""
    return MultiNestedTensor(len(words), 1, words.nonzero()[:, 1], pad(words.sum(1).cumsum(0), (1, 0)))
