"""One layer of heterogeneous GraphSAGE between a series and its sales nodes.

The parameters are those of torch-frame's encoders and PyG's `SAGEConv`. For the many sales nodes everything before the
ReLU is affine, so the weights are multiplied together first and each node costs one small matrix product.
"""

from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn.functional import embedding, layer_norm, pad
from torch_frame import stype
from torch_frame.nn import EmbeddingEncoder, LinearEncoder, MultiCategoricalEmbeddingEncoder
from torch_geometric.nn import PositionalEncoding, SAGEConv

from gnban_rdl.forecasters.gnban.paper.graph import Window
from gnban_rdl.forecasters.gnban.paper.schema import NUMBER, Schema
from gnban_rdl.forecasters.gnban.paper.settings import PaperSettings


class Context(NamedTuple):
    """The sales nodes' embeddings are `values * scale + shift`. Attention applies those two to far fewer rows."""

    values: Tensor  # [B, N, d]
    scale: Tensor  # [d]
    shift: Tensor  # [d]
    present: Tensor  # [B, N]


class SeriesEncoder(nn.Module):
    """The sum of the static columns' embeddings."""

    def __init__(self, schema: Schema, width: int) -> None:
        super().__init__()
        numbers = schema.static_names[stype.numerical]
        self.categories = EmbeddingEncoder(width, [feature.stats for feature in schema.categories], stype.categorical)
        self.numbers = LinearEncoder(width, [NUMBER.stats] * len(numbers), stype.numerical)

    def forward(self, window: Window) -> Tensor:
        return self.categories(window.codes).sum(1) + self.numbers(window.numbers).sum(1)


class GraphEncoder(nn.Module):
    lag_waves: Tensor

    def __init__(self, schema: Schema, settings: PaperSettings, attended: bool) -> None:
        """Sales nodes are updated only if a head will attend to them."""
        super().__init__()
        self.sales, self.attended, self.norm_first = schema.sales, attended, settings.norm_first
        width, node_width = settings.width, settings.node_width
        self.numbers = LinearEncoder(node_width, [NUMBER.stats] * (1 + len(schema.numeric)), stype.numerical)
        labelled = [feature.stats for feature in schema.labelled]
        self.labels = MultiCategoricalEmbeddingEncoder(node_width, labelled, stype.multicategorical)
        lags = torch.arange(float(settings.neighbours), 0, -1)
        self.register_buffer("lag_waves", PositionalEncoding(node_width)(lags), persistent=False)
        self.lag = nn.Linear(node_width, node_width)
        self.to_series = SAGEConv((node_width, width), width)
        self.series_norm = nn.LayerNorm(width)
        if attended:
            self.to_sales = SAGEConv((width, node_width), node_width)
            self.sales_norm = nn.LayerNorm(node_width)

    def forward(self, series: Tensor, window: Window) -> tuple[Tensor, Context | None]:
        """From the series' features [B, D], their embeddings [B, D] and their sales nodes'."""
        present, numbers = ~window.sales.isnan(), window.node_numbers(self.sales)
        lags = self.lag(self.lag_waves) + self.numbers.bias.sum(0)  # [N, d]
        words = torch.cat([self.numbers.weight[:0], *(bag.weight[1:] for bag in self.labels.embs)])  # [words, d]

        share = present / present.sum(1, keepdim=True).clamp(min=1)  # [B, N]
        label_shares = share.new_zeros(len(share), len(window.members))  # [B, labels]
        for labels in window.labels.unbind(1):
            label_shares.scatter_add_(1, labels.long(), share)
        mean = (numbers * share[:, None]).sum(2) @ self.numbers.weight + label_shares @ window.members @ words
        summary = self.to_series.lin_l(mean + share @ lags) + self.to_series.lin_r(series)
        summary = self.series_norm(summary).relu() if self.norm_first else self.series_norm(summary.relu())
        if not self.attended:
            return summary, None

        sales, norm = self._sales(series, window, numbers, lags, words), self.sales_norm
        if self.norm_first:
            return summary, Context(norm(sales).relu_(), torch.ones_like(norm.weight), 0 * norm.bias, present)
        return summary, Context(layer_norm(sales.relu_(), norm.normalized_shape), norm.weight, norm.bias, present)

    def _sales(self, series: Tensor, window: Window, numbers: Tensor, lags: Tensor, words: Tensor) -> Tensor:
        """[B, N, d] the convolution's output. Every node gets the usual labels, and the rest the difference."""
        root, usual = self.to_sales.lin_r, window.members[window.usual].sum(0)
        message = self.to_sales.lin_l(series)[:, None]  # joins the product as the weights of a column of ones
        weights = torch.cat([root(self.numbers.weight).expand(len(series), -1, -1), message], 1)
        sales = torch.baddbmm(root(lags + usual @ words), pad(numbers, (0, 0, 0, 1), value=1).mT, weights)
        if not sales.is_cpu:  # a GPU would have to wait to count the unusual nodes
            return sales.add_((embedding(window.labels, window.members).sum(1) - usual) @ root(words))
        nodes = ((window.labels != window.usual[:, None]).any(1) & ~window.sales.isnan()).nonzero(as_tuple=True)
        unusual = embedding(window.labels.mT[nodes], window.members).sum(1) - usual
        return sales.index_put_(nodes, unusual @ root(words), accumulate=True)
