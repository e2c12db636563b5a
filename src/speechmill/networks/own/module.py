"""Gives a user's network its input as floats, and keeps what it takes to build it again."""

from collections.abc import Callable
from typing import Any

from torch import Tensor, nn

from speechmill.audio.samples import FULL_SCALE
from speechmill.runtime.errors import SpeechmillError


class Own(nn.Module):
    """A wrapper around a user's network, which is made by `build(classes=classes, **own)`.

    `source` is the name of `build`, as "module:Class", and `own` has the user's other arguments.
    Model files hold both under those names.
    """

    as_written = True  # its code may rely on the memory layout, and on its layers as they are

    def __init__(
        self, build: Callable[..., nn.Module], *, source: str, classes: int, own: dict[str, Any]
    ) -> None:
        super().__init__()
        self.arguments = dict(source=source, classes=classes, own=own)
        self.network = build(classes=classes, **own)

    def forward(self, inputs: Tensor) -> Tensor:
        """Scale a batch of 16-bit samples or of grey levels, and return the network's logits.

        Samples become [batch, time] in -1..1, and pictures [batch, 1, ROWS, width] in 0..1.
        """
        is_sound = inputs.ndim == 2
        scaled = inputs / FULL_SCALE if is_sound else inputs[:, None] / 255
        logits: Tensor = self.network(scaled)
        return logits


class OwnEnhancer(nn.Module):
    """A wrapper around a user's network that enhances speech. It is made by `build(**own)`."""

    as_written = True

    def __init__(
        self, build: Callable[..., nn.Module], *, source: str, own: dict[str, Any]
    ) -> None:
        super().__init__()
        self.arguments = dict(source=source, own=own)
        self.network = build(**own)

    def forward(self, waves: Tensor) -> Tensor:
        """Return the enhanced waves for noisy ones, both [batch, time] in -1..1."""
        enhanced: Tensor = self.network(waves)
        shape = getattr(enhanced, "shape", type(enhanced))  # it may not even be a tensor
        if shape != waves.shape:
            raise SpeechmillError(
                f"{self.arguments['source']} should give waves of the shape that it gets, "
                f"{waves.shape}, not {shape}"
            )
        return enhanced.float()

    def enhance(self, waves: Tensor) -> Tensor:
        """Return what `forward` does, under the name that it has for PHASEN."""
        return self.forward(waves)
