"""Enhances audio of any length with a trained PHASEN, in overlapping chunks."""

from collections.abc import Iterable, Iterator
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray

from speechmill.audio.samples import FULL_SCALE, Tape, quantise
from speechmill.errors import SpeechmillError
from speechmill.networks.file import load_model
from speechmill.networks.phasen.module import Phasen
from speechmill.sampling import SPEECH_RATE
from speechmill.settings import ComputeSettings
from speechmill.training.hardware import choose_hardware

CHUNK, OVERLAP = 8 * SPEECH_RATE, SPEECH_RATE
# Flat at both ends, so a chunk's edges, where the network lacks context, count for nothing.
FADE_IN = np.sin(np.linspace(0, np.pi / 2, OVERLAP, dtype=np.float32)) ** 2


class Denoiser:
    def __init__(self, path: Path | str, compute: ComputeSettings = ComputeSettings()) -> None:
        model = load_model(Path(path))
        if not isinstance(model.network, Phasen):
            raise SpeechmillError(f"{path} identifies languages; it does not enhance speech")
        self.network, self.channel = model.network, model.frontend.audio.channel
        self.hardware = choose_hardware(compute)
        self.hardware.freeze(self.network)

    def denoise(self, blocks: Iterable[NDArray[Any]]) -> Iterator[NDArray[Any]]:
        """Blocks of exactly as many mono 16 kHz samples as come in, in one array or in several.

        Integers give 16-bit integers. Floats give floats on the scale that they came in.
        """
        stream = iter([blocks] if isinstance(blocks, np.ndarray) and blocks.ndim == 1 else blocks)
        if (first := next(stream, None)) is None:
            return
        floats = np.asarray(first).dtype.kind == "f"
        for enhanced in self._chunks(Tape(map(_as_floats, chain([first], stream)))):
            yield enhanced if floats else quantise(enhanced)

    def _chunks(self, tape: Tape) -> Iterator[NDArray[np.float32]]:
        tail = None
        while len(ahead := tape.peek(CHUNK + 1)):
            enhanced = self._enhance(ahead[:CHUNK])
            if tail is not None:
                enhanced[:OVERLAP] = tail + FADE_IN * (enhanced[:OVERLAP] - tail)
            if len(ahead) <= CHUNK:
                yield enhanced
                return
            yield enhanced[:-OVERLAP]
            tail = enhanced[-OVERLAP:]
            tape.read(CHUNK - OVERLAP)

    @torch.inference_mode()
    def _enhance(self, values: NDArray[Any]) -> NDArray[np.float32]:
        waves = torch.tensor(values, device=self.hardware.device)
        with self.hardware.autocast():
            return self.network.enhance(waves[None])[0].cpu().numpy()


def _as_floats(block: NDArray[Any]) -> NDArray[Any]:
    samples = np.asarray(block)
    if samples.ndim != 1:
        raise SpeechmillError(f"expected mono samples, not an array of shape {samples.shape}")
    if not np.isfinite(samples).all():
        raise SpeechmillError("the samples hold NaN or infinity")
    return samples.astype(np.float32) / (1 if samples.dtype.kind == "f" else FULL_SCALE)
