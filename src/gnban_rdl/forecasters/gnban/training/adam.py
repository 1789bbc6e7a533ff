"""AdamW through PyTorch's functional form. Its optimiser classes import the compiler, which takes seconds."""

import torch
from torch import Tensor
from torch.optim.adamw import adamw

BETAS = (0.9, 0.999)
EPSILON = 1e-8


class Adam:
    def __init__(self, parameters: list[Tensor], weight_decay: float) -> None:
        self.parameters, self.weight_decay = parameters, weight_decay
        self.means = [torch.zeros_like(weights) for weights in parameters]
        self.squares = [torch.zeros_like(weights) for weights in parameters]
        self.steps = [torch.zeros((), device=weights.device) for weights in parameters]
        self.state = [*self.means, *self.squares, *self.steps]

    @torch.no_grad()
    def step(self, rate: Tensor, scale: Tensor, failed: Tensor) -> None:
        """Gradients are divided by `scale`. Nothing changes where `failed` is 1."""
        gradients = {n: weights.grad for n, weights in enumerate(self.parameters) if weights.grad is not None}
        parameters, means, squares, steps = (
            [tensors[n] for n in gradients] for tensors in (self.parameters, self.means, self.squares, self.steps)
        )
        adamw(
            parameters,
            list(gradients.values()),
            means,
            squares,
            [],
            steps,
            fused=True,
            grad_scale=scale,
            found_inf=failed,
            amsgrad=False,
            beta1=BETAS[0],
            beta2=BETAS[1],
            lr=rate,
            weight_decay=self.weight_decay,
            eps=EPSILON,
            maximize=False,
        )
