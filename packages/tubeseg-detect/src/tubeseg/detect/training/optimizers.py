"""How the weights follow their gradients."""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor, nn

from tubeseg.detect.training.settings import Settings

WEIGHT_DECAY = 0.05
MOMENTUM = 0.95
FEWEST_CHANNELS = 12
"""A layer with fewer outputs gives the network's answers, and keeps AdamW's steps."""
ADAM_STEP_SIZE = 0.2
"""The root mean square of a typical AdamW step at a rate of 1, so that one learning rate suits both."""
NEWTON_SCHULZ = (3.4445, -4.775, 2.0315)
NEWTON_SCHULZ_STEPS = 5


class Muon(torch.optim.AdamW):
    """AdamW, except that the `mixers` step along their momentum made orthogonal (Liu et al. 2025, arXiv:2502.16982).

    Every direction of a layer then learns at the same pace. Torch's own Muon takes no convolution.
    """

    def __init__(self, groups: list[dict[str, Any]], mixers: list[Tensor]) -> None:
        super().__init__(groups, fused=True)
        self.mixers = mixers

    @torch.no_grad()
    def step(self, closure: Callable[[], float] | None = None) -> None:  # type: ignore[override]
        rate = self.param_groups[0]["lr"]
        for kernel in self.mixers:
            if kernel.grad is None:
                continue
            if "momentum" not in self.state[kernel]:
                self.state[kernel]["momentum"] = torch.zeros_like(kernel)
            momentum = self.state[kernel]["momentum"]
            momentum.lerp_(kernel.grad, 1 - MOMENTUM)
            direction = _orthogonal(kernel.grad.lerp(momentum, MOMENTUM).flatten(1))
            kernel.mul_(1 - rate * WEIGHT_DECAY)
            kernel.sub_(direction.reshape(kernel.shape), alpha=rate * ADAM_STEP_SIZE * max(direction.shape) ** 0.5)
            kernel.grad = None  # so AdamW passes over it
        super().step()


def optimizer_for(network: nn.Module, settings: Settings) -> torch.optim.Optimizer:
    """Decay is on kernels alone. There is none in the paper's recipe, or where weights must stay put."""
    kernels = [parameter for parameter in network.parameters() if parameter.ndim > 1]
    others = [parameter for parameter in network.parameters() if parameter.ndim <= 1]
    is_plain = settings.recipe == "paper" or settings.only_types
    groups = [
        {"params": kernels, "weight_decay": 0.0 if is_plain else WEIGHT_DECAY},
        {"params": others, "weight_decay": 0.0},
    ]
    if is_plain or settings.optimizer == "adamw":
        return torch.optim.AdamW(groups, fused=True)
    return Muon(groups, [kernel for kernel in kernels if len(kernel) >= FEWEST_CHANNELS and kernel.shape[1] > 1])


def _orthogonal(matrix: Tensor) -> Tensor:
    """`matrix` with its singular values all brought near 1."""
    if len(matrix) > matrix.shape[1]:
        return _orthogonal(matrix.T).T
    linear, cubic, quintic = NEWTON_SCHULZ
    matrix = matrix / (matrix.norm() + 1e-7)
    for _ in range(NEWTON_SCHULZ_STEPS):
        gram = matrix @ matrix.T
        matrix = matrix.addmm(gram.addmm(gram, gram, beta=cubic, alpha=quintic), matrix, beta=linear)
    return matrix
