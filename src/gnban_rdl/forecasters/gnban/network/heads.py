"""From a series' embedding and its sales nodes to one coefficient per basis."""

import torch
from torch import Tensor, nn

ABSENT = -1e4  # added to the score of a padding node


class BasisAttention(nn.Module):
    """A query per basis, or with `shared` a query per block. `blocks` gives the number of bases in each block."""

    query_of: Tensor

    def __init__(self, blocks: dict[str, int], width: int, node_width: int, shared: bool = False) -> None:
        super().__init__()
        self.shared = shared
        sizes = torch.tensor(list(blocks.values()))
        bases = int(sizes.sum())
        queries = len(blocks) if shared else bases
        self.register_buffer("query_of", torch.arange(len(blocks)).repeat_interleave(sizes), persistent=False)
        self.queries = nn.Parameter(torch.randn(queries, node_width) * node_width**-0.5)
        self.condition = nn.Linear(width, queries * node_width, bias=False)
        self.key = nn.Linear(node_width, node_width, bias=False)
        self.value = nn.Linear(node_width, node_width, bias=False)
        self.norm = nn.LayerNorm(node_width)
        self.weight = nn.Parameter(torch.randn(bases, node_width) * 0.02)
        self.bias = nn.Parameter(torch.zeros(bases))

    def forward(self, summary: Tensor, sales: Tensor, present: Tensor) -> tuple[Tensor, Tensor]:
        """The coefficients [B, bases] and the attention [B, bases, N].

        The key matrix is folded into the queries and the value matrix follows the pooling, so neither meets N nodes.
        """
        count, width = self.queries.shape
        shifts = self.condition(summary).view(-1, count, width)
        queries = (shifts + self.queries.to(shifts.dtype)) @ (self.key.weight * width**-0.5)  # [B, Q, d]
        dtype, sales = queries.dtype, sales.to(queries.dtype)
        padding = (~present * ABSENT).to(dtype)
        # A softmax is quickest along whichever axis leaves a long run of memory to vectorise.
        if count >= present.shape[1]:
            attention = (sales @ queries.mT).add_(padding[..., None]).softmax(1, dtype=dtype).mT  # [B, Q, N]
        else:
            attention = (queries @ sales.mT).add_(padding[:, None]).softmax(2, dtype=dtype)
        retrieved = self.norm(self.value(attention @ sales) * present.any(1)[:, None, None].to(dtype))  # [B, Q, d]
        if self.shared:
            retrieved, attention = retrieved[:, self.query_of], attention[:, self.query_of]
        return (retrieved * self.weight.to(retrieved.dtype)).sum(-1) + self.bias, attention


def attended(attention: Tensor, present: Tensor, blocks: dict[str, int]) -> dict[str, Tensor]:
    """Each block's attention [B, N], from that of its bases [B, bases, N] weighted by what they add to the forecast."""
    totals = (block.sum(1) * present for block in attention.split(list(blocks.values()), 1))
    shares = (total / total.sum(1, keepdim=True).clamp(min=1e-30) for total in totals)
    return {name: share for name, share in zip(blocks, shares, strict=True) if blocks[name]}


def mlp(inputs: int, hidden: int, outputs: int) -> nn.Sequential:
    return nn.Sequential(nn.Linear(inputs, hidden), nn.ReLU(), nn.Linear(hidden, outputs))
