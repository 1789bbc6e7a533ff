"""Muon, which steps along the orthogonalised momentum of a weight matrix and learns more from a short run.

PyTorch's own reads its learning rate on the host and cannot skip a batch, so a CUDA graph cannot hold it.
"""

from collections import defaultdict

import torch
from torch import Tensor

MOMENTUM = 0.95
NEWTON_SCHULZ = (3.4445, -4.775, 2.0315)  # a quintic that takes every singular value towards 1
UPDATE_SIZE = 0.3  # root mean square of an update, in learning rates


class Muon:
    def __init__(self, matrices: list[Tensor], weight_decay: float) -> None:
        by_shape = defaultdict(list)
        for matrix in matrices:
            by_shape[matrix.shape].append(matrix)
        self.groups, self.weight_decay = list(by_shape.values()), weight_decay
        self.momenta = [torch.zeros_like(torch.stack(group)) for group in self.groups]

    @torch.no_grad()
    def step(self, rate: Tensor, scale: Tensor, failed: Tensor) -> None:
        """Gradients are divided by `scale`. Nothing changes where `failed` is 1."""
        rate = rate * (1 - failed)
        for group, momentum in zip(self.groups, self.momenta, strict=True):
            gradient = (torch.stack([m.grad for m in group if m.grad is not None]) / scale).nan_to_num_(0, 0, 0)
            momentum.lerp_(gradient, (1 - MOMENTUM) * (1 - failed))
            update = _orthogonal(gradient.lerp_(momentum, MOMENTUM)) * (UPDATE_SIZE * max(momentum.shape[1:]) ** 0.5)
            change = rate * (update + self.weight_decay * torch.stack(group))
            torch._foreach_sub_(group, change.unbind())


def _orthogonal(matrices: Tensor) -> Tensor:
    if matrices.shape[1] > matrices.shape[2]:
        return _orthogonal(matrices.mT).mT
    first, third, fifth = NEWTON_SCHULZ
    matrices = matrices / (matrices.norm(dim=(1, 2), keepdim=True) + 1e-9)
    for _ in range(5):
        gram = matrices @ matrices.mT
        matrices = torch.baddbmm(
            matrices, torch.baddbmm(gram, gram, gram, beta=third, alpha=fifth), matrices, beta=first
        )
    return matrices.float()
