"""Enhances audio of any length with a trained PHASEN, in overlapping chunks."""

from collections.abc import Iterable, Iterator
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray

from speechmill.audio.fullband import at_own_rate
from speechmill.audio.given import Audio, as_media, checked_rate, is_file
from speechmill.audio.samples import FULL_SCALE, Tape, quantise
from speechmill.config.sampling import SPEECH_RATE
from speechmill.config.settings import ComputeSettings
from speechmill.networks.file import load_model
from speechmill.networks.phasen.module import Phasen
from speechmill.runtime.errors import SpeechmillError
from speechmill.training.hardware import choose_hardware

CHUNK_SECONDS, OVERLAP_SECONDS = 8, 1


class Denoiser:
    """`numpy.concatenate(list(Denoiser("model.pt").denoise(samples)))`"""

    def __init__(self, path: Path | str, compute: ComputeSettings = ComputeSettings()) -> None:
        model = load_model(Path(path))
        if not isinstance(model.network, Phasen):
            raise SpeechmillError(f"{path} identifies languages; it does not enhance speech")
        self.network, self.channel = model.network, model.frontend.audio.channel
        self.hardware = choose_hardware(compute)
        self.hardware.freeze(self.network)

    def denoise(
        self, blocks: Iterable[NDArray[Any]] | Audio, rate: int = SPEECH_RATE
    ) -> Iterator[NDArray[Any]]:
        """Blocks of exactly as many mono samples as come in, in one array or in several.

        Integers give 16-bit integers. Floats give floats on the scale that they came in. A path or
        a binary file object gives 16-bit integers at `rate`.
        """
        rate = checked_rate(rate)
        given: Any = blocks
        if is_file(given):
            from speechmill.audio.decode import AudioFile  # the workflow's jobs do without PyAV

            given = AudioFile(as_media(given), rate=rate, channel=self.channel)
        stream = iter([given] if getattr(given, "ndim", None) == 1 else given)
        if (first := next(stream, None)) is None:
            return
        floats = np.asarray(first).dtype.kind == "f"
        for enhanced in self._chunks(Tape(map(_as_floats, chain([first], stream))), rate):
            yield enhanced if floats else quantise(enhanced)

    def _chunks(self, tape: Tape, rate: int) -> Iterator[NDArray[np.float32]]:
        chunk, overlap, tail = CHUNK_SECONDS * rate, OVERLAP_SECONDS * rate, None
        fade = fade_in(overlap)
        while len(ahead := tape.peek(chunk + 1)):
            enhanced = at_own_rate(self._enhance, ahead[:chunk], rate)  # type: ignore[arg-type]
            if tail is not None:
                enhanced[:overlap] = tail + fade * (enhanced[:overlap] - tail)
            if len(ahead) <= chunk:
                yield enhanced
                return
            yield enhanced[:-overlap]
            tail = enhanced[-overlap:]
            tape.read(chunk - overlap)

    @torch.inference_mode()
    def _enhance(self, values: NDArray[Any]) -> NDArray[np.float32]:
        waves = torch.tensor(values, device=self.hardware.device)
        with self.hardware.autocast():
            return self.network.enhance(waves[None])[0].cpu().numpy()


def fade_in(length: int) -> NDArray[np.float32]:
    """Flat at both ends, so a chunk's edges, where the network lacks context, count for nothing."""
    return np.sin(np.linspace(0, np.pi / 2, length, dtype=np.float32)) ** 2


def _as_floats(block: NDArray[Any]) -> NDArray[Any]:
    samples = np.asarray(block)
    if samples.ndim != 1:
        raise SpeechmillError(f"expected mono samples, not an array of shape {samples.shape}")
    if not np.isfinite(samples).all():
        raise SpeechmillError("the samples hold NaN or infinity")
    return samples.astype(np.float32) / (1 if samples.dtype.kind == "f" else FULL_SCALE)
