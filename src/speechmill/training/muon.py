"""Muon (Jordan et al., 2024): momentum, made orthogonal, for a network's hidden matrices.

On a small corpus it learns in a fraction of AdamW's steps. torch's own Muon takes neither
convolutions nor the other parameters, and a checkpoint holds one optimiser.
"""

from typing import Any

import torch
from torch import Tensor

MOMENTUM = 0.9
NEWTON_SCHULZ = (3.4445, -4.775, 2.0315)  # the coefficients of the iteration in `_orthogonal`
ADAMW_STEP = 0.2  # the usual root mean square of AdamW's update, so that one rate suits both


class Muon(torch.optim.AdamW):
    """An optimiser that updates the `hidden` weights by Muon, and all the others by AdamW.

    Muon's matrix products are in `precision`.
    """

    def __init__(
        self, groups: list[dict[str, Any]], hidden: set[Tensor], precision: torch.dtype
    ) -> None:
        super().__init__(groups, fused=True)
        self.hidden = hidden
        self.precision = precision

    @torch.no_grad()
    def step(self, closure: None = None) -> None:  # type: ignore[override]
        for group in self.param_groups:
            for weight in group["params"]:
                if weight in self.hidden:
                    self._update_hidden(weight, group["lr"], group["weight_decay"])
                    weight.grad = None  # so that AdamW passes it over
        super().step()

    def _update_hidden(self, weight: Tensor, rate: float, weight_decay: float) -> None:
        """Take one step of Muon on a weight, in place. This overwrites its gradient."""
        assert weight.grad is not None
        state = self.state[weight]
        if "momentum" not in state:
            state["momentum"] = torch.zeros_like(weight)
            # AdamW expects a step count in whatever state it loads.
            state["step"] = torch.zeros((), device=weight.device)
        momentum = state["momentum"].lerp_(weight.grad, 1 - MOMENTUM)
        nesterov = weight.grad.lerp_(momentum, MOMENTUM)
        # The matrix has a row for each output. Channels last is how convolutions lie in memory.
        update = _orthogonal(nesterov.movedim(1, -1).flatten(1).to(self.precision))
        weight.mul_(1 - rate * weight_decay)
        channels_last = weight.movedim(1, -1)  # a view of the weight
        step_size = rate * ADAMW_STEP * max(update.shape) ** 0.5
        channels_last.add_(update.reshape(channels_last.shape), alpha=-step_size)


def is_wide(weight: Tensor) -> bool:
    """Tell whether a layer has enough inputs and outputs to gain from Muon."""
    return min(weight.shape[:2]) >= 16


def _orthogonal(matrix: Tensor) -> Tensor:
    """Return a matrix with the same singular vectors, and singular values near 1.

    It takes five steps of a Newton-Schulz iteration.
    """
    if len(matrix) > matrix.shape[1]:  # the transpose has the smaller Gram matrix
        return _orthogonal(matrix.T).T
    linear, cubic, quintic = NEWTON_SCHULZ
    matrix = matrix / (matrix.norm() + 1e-7)
    for _ in range(5):
        gram = matrix @ matrix.T
        polynomial = gram.addmm(gram, gram, beta=cubic, alpha=quintic)  # cubic G + quintic G G
        matrix = matrix.addmm(polynomial, matrix, beta=linear)  # linear M + polynomial M
    return matrix
