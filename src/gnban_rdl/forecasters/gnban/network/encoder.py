"""One layer of heterogeneous GraphSAGE between a series and its sales nodes.

The parameters are those of torch-frame's encoders and PyG's `SAGEConv`. Everything before the layer norm is affine,
so the weights are multiplied together first and each node costs one small matrix product.
"""

import torch
from torch import Tensor, nn
from torch.nn.functional import linear
from torch_frame import stype
from torch_frame.nn import EmbeddingEncoder, LinearEncoder, MultiCategoricalEmbeddingEncoder
from torch_geometric.nn import PositionalEncoding, SAGEConv

from gnban_rdl.forecasters.gnban.graph.schema import Feature

NUMBER = Feature(name="number", stype=stype.numerical)


class SeriesEncoder(nn.Module):
    """The sum of the static columns' embeddings. Each dimension of an embedded text counts as a number."""

    def __init__(self, features: list[Feature], width: int) -> None:
        super().__init__()
        categories = [feature.stats for feature in features if feature.stype == stype.categorical]
        numbers = sum(feature.dimensions or 1 for feature in features if feature.stype != stype.categorical)
        self.categories = EmbeddingEncoder(width, categories, stype.categorical)
        self.numbers = LinearEncoder(width, [NUMBER.stats] * numbers, stype.numerical)

    def forward(self, codes: Tensor, numbers: Tensor) -> Tensor:
        rows = (codes + self.categories.offset + 1) * (codes >= 0)  # row 0 is the unknown slot
        return self.categories.emb(rows).sum(1) + numbers @ self.numbers.weight + self.numbers.bias.sum(0)


class GraphEncoder(nn.Module):
    lag_waves: Tensor

    def __init__(
        self, numbers: int, labelled: list[Feature], lags: Tensor, width: int, node_width: int, attended: bool
    ) -> None:
        """Sales nodes are updated only if a head will attend to them."""
        super().__init__()
        self.attended = attended
        self.numbers = LinearEncoder(node_width, [NUMBER.stats] * numbers, stype.numerical)
        self.labels = MultiCategoricalEmbeddingEncoder(node_width, [f.stats for f in labelled], stype.multicategorical)
        self.register_buffer("lag_waves", PositionalEncoding(node_width)(lags.float()), persistent=False)
        self.lag = nn.Linear(node_width, node_width)
        self.to_series = SAGEConv((node_width, width), width)
        self.series_norm = nn.LayerNorm(width)
        if attended:
            self.to_sales = SAGEConv((width, node_width), node_width)
            self.sales_norm = nn.LayerNorm(node_width)

    def forward(self, series: Tensor, nodes: Tensor, present: Tensor) -> tuple[Tensor, Tensor]:
        """From series [B, D], nodes [B, N, numbers + words] and present [B, N], the embeddings [B, D] and [B, N, d]."""
        columns = torch.cat([self.numbers.weight, *(bag.weight[1:] for bag in self.labels.embs)])  # [F, d]
        lags = self.lag(self.lag_waves) + self.numbers.bias.sum(0)  # [N, d]

        share = present / present.sum(1, keepdim=True).clamp(min=1)  # [B, N]
        mean = (share[:, None] @ nodes)[:, 0] @ columns + share @ lags  # [B, d]
        summary = self.series_norm(self.to_series.lin_l(mean) + self.to_series.lin_r(series)).relu()
        if not self.attended:
            return summary, nodes

        root = self.to_sales.lin_r.weight
        sales = nodes @ linear(columns, root)  # [B, N, d]
        sales += linear(lags, root)
        sales += self.to_sales.lin_l(series)[:, None]
        return summary, self.sales_norm(sales).relu_()
