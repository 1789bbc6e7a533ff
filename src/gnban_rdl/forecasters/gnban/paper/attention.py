"""From a series' embedding and its sales nodes to one coefficient per basis."""

from typing import Any

import torch
from torch import Tensor, nn

from gnban_rdl.forecasters.gnban.paper.encoder import Context

ABSENT = -1e4  # added to the score of a padding node
READOUT_SPREAD = 0.02


class Attend(torch.autograd.Function):
    """Attention whose keys are its values. Autograd would give them two large gradients, one transposed, to add up."""

    @staticmethod
    def forward(ctx: Any, queries: Tensor, nodes: Tensor, padding: Tensor) -> tuple[Tensor, Tensor]:
        """From [B, Q, d], [B, N, d] and [B, N], the pooled nodes [B, Q, d] and the weights [B, Q, N]."""
        weights = (queries @ nodes.mT).add_(padding[:, None]).softmax(2, dtype=nodes.dtype)
        pooled = weights @ nodes
        ctx.save_for_backward(queries, nodes, weights, pooled)
        ctx.mark_non_differentiable(weights)
        ctx.set_materialize_grads(False)
        return pooled, weights

    @staticmethod
    def backward(ctx: Any, *gradients: Tensor) -> tuple[Tensor, Tensor, None]:
        (queries, nodes, weights, pooled), of_pooled = ctx.saved_tensors, gradients[0]
        of_scores = (of_pooled @ nodes.mT).sub_((of_pooled * pooled).sum(2, keepdim=True)).mul_(weights)
        return of_scores @ nodes, (weights.mT @ of_pooled).baddbmm_(of_scores.mT, queries), None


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
        self.weight = nn.Parameter(torch.randn(bases, node_width) * READOUT_SPREAD)
        self.bias = nn.Parameter(torch.zeros(bases))

    def forward(self, summary: Tensor, context: Context) -> tuple[Tensor, Tensor]:
        """The coefficients [B, bases] and the attention [B, bases, N].

        The key matrix is folded into the queries and the value matrix follows the pooling, so neither meets N nodes.
        """
        count, width = self.queries.shape
        shifts = self.condition(summary).view(-1, count, width)
        queries = (shifts + self.queries.to(shifts.dtype)) @ (self.key.weight * context.scale * width**-0.5)
        dtype, sales = queries.dtype, context.values.to(queries.dtype)
        padding = (~context.present * ABSENT).to(dtype)
        pooled, attention = Attend.apply(queries, sales, padding)
        pooled = torch.addcmul(context.shift, pooled, context.scale)
        retrieved = self.norm(self.value(pooled) * context.present.any(1)[:, None, None].to(dtype))  # [B, Q, d]
        if self.shared:
            retrieved, attention = retrieved[:, self.query_of], attention[:, self.query_of]
        return (retrieved * self.weight.to(retrieved.dtype)).sum(-1) + self.bias, attention


def attended(attention: Tensor, present: Tensor, blocks: dict[str, int]) -> dict[str, Tensor]:
    """Each block's attention [B, N], from that of its bases [B, bases, N] weighted by what they add to the forecast."""
    totals = (block.sum(1) * present for block in attention.split(list(blocks.values()), 1))
    shares = (total / total.sum(1, keepdim=True).clamp(min=torch.finfo().tiny) for total in totals)
    return {name: share for name, share in zip(blocks, shares, strict=True) if blocks[name]}
