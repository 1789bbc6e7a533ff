"""The graph encoder: a series' embedding from its own inputs, its group nodes and its sales nodes, as in GraphSAGE."""

from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn.functional import embedding, pad, silu

from gnban_rdl.forecasters.gnban.default.design import ABSENT, HEADS, Design, residual
from gnban_rdl.forecasters.gnban.default.named import NamedLinear
from gnban_rdl.forecasters.gnban.default.rhythm import NODES
from gnban_rdl.forecasters.gnban.default.windows import Layout, Window


class Encoded(NamedTuple):
    series: Tensor  # [B, width]
    nodes: Tensor  # [B, N, node width]
    mix: Tensor  # [B, HEADS, 1 + G] each head's weights on the series and its group nodes


class Encoder(nn.Module):
    def __init__(self, layout: Layout, design: Design) -> None:
        super().__init__()
        group, node, means = design.group_width, design.node_width, len(HEADS) - 1
        self.word_gain = design.word_gain
        self.group_entry = NamedLinear(layout["groups"], group)
        self.group_hidden = nn.Linear(group, group)
        self.group_scores = nn.Linear(group, means)
        self.node_entry = NamedLinear(layout["nodes"], node)
        self.node_lags = nn.Parameter(0.3 * torch.randn(NODES, node))
        neighbours = {"groups": means * group, "nodes": node, "attends": 1}
        self.to_series = NamedLinear(layout["series"] | neighbours, design.width)
        self.attributes = nn.Parameter(torch.zeros(design.words, design.word_width))
        self.from_attributes = nn.Linear(design.word_width, design.width, bias=False)
        self.series_hidden = residual(design.width)

    def forward(self, window: Window, attends: Tensor) -> Encoded:
        linked = window.linked[:, None]  # [B, 1, G]
        groups = silu(self.group_hidden(silu(self.group_entry(window.groups))))  # [B, G, group width]
        weights = (self.group_scores(groups).float().mT + ~linked * ABSENT).softmax(-1) * linked  # [B, HEADS - 1, G]
        nodes = silu(self.node_entry(window.nodes) + self.node_lags.to(groups.dtype))
        neighbours = [(weights @ groups).flatten(1), nodes.mean(1)]
        series = self.to_series(torch.cat([window.series, *neighbours, attends], 1)).float()
        if window.words.shape[1]:
            series = series + self.from_attributes(self.word_gain * self.embedded(self.attributes, window.words))

        # The first head reads the series, and so does any other that has no group node.
        groups_share = pad(weights, (0, 0, 1, 0))
        mix = torch.cat([1 - groups_share.sum(-1, keepdim=True), groups_share], -1).clamp(min=0)
        return Encoded(series + self.series_hidden(series), nodes, mix)

    @staticmethod
    def embedded(table: Tensor, words: Tensor) -> Tensor:
        """The sum of the words' embeddings, as torch-frame's `EmbeddingEncoder` gives with one table for all."""
        return (embedding(words.clamp(min=0), table) * (words >= 0)[..., None]).sum(1)
