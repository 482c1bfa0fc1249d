"""Muon (Jordan et al., 2024), which needs far fewer examples than Adam does.

PyTorch's own takes no convolutions and works in bfloat16, which most processors only emulate.
"""

from collections.abc import Iterable

import torch
from torch import Tensor

MOMENTUM = 0.9
NEWTON_SCHULZ = (3.4445, -4.7750, 2.0315)
ROUNDS = 4


class Muon(torch.optim.Optimizer):
    def __init__(self, weights: Iterable[Tensor], lr: float, weight_decay: float) -> None:
        super().__init__(weights, {"lr": lr, "weight_decay": weight_decay})

    @torch.no_grad()
    def step(self) -> None:
        for group in self.param_groups:
            for weight in group["params"]:
                drift = self.state[weight].setdefault("drift", torch.zeros_like(weight))
                drift.lerp_(weight.grad, 1 - MOMENTUM)
                update = _orthogonal(weight.grad.lerp(drift, MOMENTUM).flatten(1)).view(weight.shape)
                weight.mul_(1 - group["lr"] * group["weight_decay"]).sub_(update, alpha=group["lr"])


def _orthogonal(matrix: Tensor) -> Tensor:
    """Nearly the matrix with all its singular values set to 1."""
    first, third, fifth = NEWTON_SCHULZ
    matrix = matrix / (matrix.norm() + 1e-9)
    for _ in range(ROUNDS):
        gram = matrix @ matrix.T
        matrix = torch.addmm(
            matrix, torch.addmm(gram, gram, gram, beta=third, alpha=fifth), matrix, beta=first
        )
    return matrix
