"""Muon, which steps along the orthogonalised momentum of a weight matrix and learns more from a short run.

PyTorch's own reads its learning rate on the host and cannot skip a batch, so a CUDA graph cannot hold it.
"""

from collections import defaultdict

import torch
from torch import Tensor

MOMENTUM = 0.95
NEWTON_SCHULZ = (3.4445, -4.775, 2.0315)  # a quintic that takes every singular value towards 1
UPDATE_SIZE = 0.3  # root mean square of an update, in learning rates


class Stack:
    """Matrices of like size, each laid wide and padded with zeros, which change no singular value."""

    def __init__(self, matrices: list[Tensor]) -> None:
        self.matrices = matrices
        shapes = torch.tensor([_wide(matrix).shape for matrix in matrices])
        self.momentum = matrices[0].new_zeros(len(matrices), *shapes.amax(0).tolist())
        self.work = torch.zeros_like(self.momentum)
        self.slots = [self.work[n, :rows, :columns] for n, (rows, columns) in enumerate(shapes.tolist())]
        self.sizes = (UPDATE_SIZE * shapes[:, 1, None, None].sqrt()).to(self.work)


class Muon:
    def __init__(self, matrices: list[Tensor], weight_decay: float) -> None:
        by_size = defaultdict(list)
        for matrix in matrices:
            by_size[min(matrix.shape) > 64, max(matrix.shape) > 256].append(matrix)
        self.stacks, self.weight_decay = [Stack(group) for group in by_size.values()], weight_decay
        self.state = [stack.momentum for stack in self.stacks]

    @torch.no_grad()
    def step(self, rate: Tensor, scale: Tensor, failed: Tensor) -> None:
        """Gradients are divided by `scale`. Nothing changes where `failed` is 1."""
        rate = rate * (1 - failed)
        for stack in self.stacks:
            torch._foreach_copy_(stack.slots, [_wide(_gradient(matrix)) for matrix in stack.matrices])
            gradient = stack.work.div_(scale).nan_to_num_(0, 0, 0)
            stack.momentum.lerp_(gradient, (1 - MOMENTUM) * (1 - failed))
            torch.mul(_orthogonal(gradient.lerp_(stack.momentum, MOMENTUM)), rate * stack.sizes, out=stack.work)
            torch._foreach_mul_(stack.matrices, 1 - rate * self.weight_decay)
            torch._foreach_sub_([_wide(matrix) for matrix in stack.matrices], stack.slots)


def _gradient(matrix: Tensor) -> Tensor:
    return torch.zeros_like(matrix) if matrix.grad is None else matrix.grad


def _wide(matrix: Tensor) -> Tensor:
    return matrix.T if matrix.shape[0] > matrix.shape[1] else matrix


def _orthogonal(matrices: Tensor) -> Tensor:
    first, third, fifth = NEWTON_SCHULZ
    matrices = matrices / (matrices.norm(dim=(1, 2), keepdim=True) + 1e-9)
    for _ in range(5):
        gram = matrices @ matrices.mT
        matrices = torch.baddbmm(
            matrices, torch.baddbmm(gram, gram, gram, beta=third, alpha=fifth), matrices, beta=first
        )
    return matrices
