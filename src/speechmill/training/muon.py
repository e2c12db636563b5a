"""Muon (Jordan et al., 2024): momentum, made orthogonal, for a network's hidden matrices.

On a small corpus it learns in a fraction of AdamW's steps. torch's own Muon takes neither
convolutions nor the other parameters, and a checkpoint holds one optimiser.
"""

from typing import Any

import torch
from torch import Tensor

MOMENTUM = 0.9
NEWTON_SCHULZ = (3.4445, -4.775, 2.0315)
ADAMW_STEP = 0.2  # the usual root mean square of AdamW's update, so that one rate suits both


class Muon(torch.optim.AdamW):
    """AdamW, but for the `hidden` weights. Matrix products are in `precision`."""

    def __init__(
        self, groups: list[dict[str, Any]], hidden: set[Tensor], precision: torch.dtype
    ) -> None:
        super().__init__(groups, fused=True)
        self.hidden, self.precision = hidden, precision

    @torch.no_grad()
    def step(self, closure: None = None) -> None:  # type: ignore[override]
        for group in self.param_groups:
            for weight in filter(self.hidden.__contains__, group["params"]):
                state = self.state[weight]
                if "momentum" not in state:  # AdamW expects a step count in whatever state it loads
                    state |= {
                        "momentum": torch.zeros_like(weight),
                        "step": torch.zeros((), device=weight.device),
                    }
                ahead = weight.grad.lerp_(
                    state["momentum"].lerp_(weight.grad, 1 - MOMENTUM), MOMENTUM
                )
                # Channels last is how convolutions lie in memory.
                rows = _orthogonal(ahead.movedim(1, -1).flatten(1).to(self.precision))
                weight.mul_(1 - group["lr"] * group["weight_decay"]).movedim(1, -1).add_(
                    rows.reshape(weight.movedim(1, -1).shape),
                    alpha=-group["lr"] * ADAMW_STEP * max(rows.shape) ** 0.5,
                )
                weight.grad = None  # so that AdamW passes it over
        super().step()


def is_wide(weight: Tensor) -> bool:
    """Whether a layer has enough inputs and outputs to gain from Muon."""
    return min(weight.shape[:2]) >= 16


def _orthogonal(matrix: Tensor) -> Tensor:
    """With the same singular vectors, and singular values near 1."""
    if len(matrix) > matrix.shape[1]:
        return _orthogonal(matrix.T).T
    linear, cubic, quintic = NEWTON_SCHULZ
    matrix = matrix / (matrix.norm() + 1e-7)
    for _ in range(5):
        gram = matrix @ matrix.T
        matrix = matrix.addmm(
            gram.addmm(gram, gram, beta=cubic, alpha=quintic), matrix, beta=linear
        )
    return matrix
