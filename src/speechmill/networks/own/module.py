"""Gives a user's network its input as floats, and keeps what it takes to build it again."""

from collections.abc import Callable
from typing import Any

from torch import Tensor, nn

from speechmill.audio.samples import FULL_SCALE


class Own(nn.Module):
    as_written = True  # its code may rely on the memory layout, and on its layers as they are

    def __init__(
        self, build: Callable[..., nn.Module], *, source: str, classes: int, own: dict[str, Any]
    ) -> None:
        super().__init__()
        self.arguments = dict(source=source, classes=classes, own=own)
        self.network = build(classes=classes, **own)

    def forward(self, inputs: Tensor) -> Tensor:
        """Samples become [batch, time] in -1..1, and pictures [batch, 1, ROWS, width] in 0..1."""
        logits: Tensor = self.network(
            inputs / FULL_SCALE if inputs.ndim == 2 else inputs[:, None] / 255
        )
        return logits
