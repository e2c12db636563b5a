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

CHUNK_SECONDS = 8
OVERLAP_SECONDS = 1


class Denoiser:
    """A trained enhancement model, ready to take the noise out of speech.

    For example: `numpy.concatenate(list(Denoiser("model.pt").denoise(samples)))`.
    """

    def __init__(self, path: Path | str, compute: ComputeSettings = ComputeSettings()) -> None:
        model = load_model(Path(path))
        if not isinstance(model.network, Phasen):
            raise SpeechmillError(f"{path} identifies languages; it does not enhance speech")
        self.network = model.network
        self.channel = model.frontend.audio.channel
        self.hardware = choose_hardware(compute)
        self.hardware.freeze(self.network)

    def denoise(
        self, blocks: Iterable[NDArray[Any]] | Audio, rate: int = SPEECH_RATE
    ) -> Iterator[NDArray[Any]]:
        """Yield blocks of enhanced audio, with exactly as many samples in all as come in.

        The mono samples may come in one array or in several. Integers give 16-bit integers. Floats
        give floats on the scale that they came in. A path or a binary file object gives 16-bit
        integers at `rate`.
        """
        rate = checked_rate(rate)
        given: Any = blocks
        if is_file(given):
            from speechmill.audio.decode import AudioFile  # the workflow's jobs do without PyAV

            given = AudioFile(as_media(given), rate=rate, channel=self.channel)
        is_one_array = getattr(given, "ndim", None) == 1
        stream = iter([given] if is_one_array else given)
        first = next(stream, None)
        if first is None:
            return
        is_float = np.asarray(first).dtype.kind == "f"
        tape = Tape(map(_as_floats, chain([first], stream)))
        for enhanced in self._chunks(tape, rate):
            yield enhanced if is_float else quantise(enhanced)

    def _chunks(self, tape: Tape, rate: int) -> Iterator[NDArray[np.float32]]:
        """Yield the audio enhanced a chunk at a time, each cross-faded with the one before."""
        chunk = CHUNK_SECONDS * rate
        overlap = OVERLAP_SECONDS * rate
        fade = fade_in(overlap)
        tail = None  # the end of the chunk before, which this one overlaps
        while True:
            ahead = tape.peek(chunk + 1)  # the extra sample tells whether another chunk follows
            if not len(ahead):
                return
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
    """Return gains that rise from 0 to 1 over `length` samples.

    The curve is flat at both ends, so a chunk's edges, where the network lacks context, count for
    nothing.
    """
    return np.sin(np.linspace(0, np.pi / 2, length, dtype=np.float32)) ** 2


def _as_floats(block: NDArray[Any]) -> NDArray[Any]:
    """Check a block of samples, and return it as float32. Integers are scaled to lie within ±1."""
    samples = np.asarray(block)
    if samples.ndim != 1:
        raise SpeechmillError(f"expected mono samples, not an array of shape {samples.shape}")
    if not np.isfinite(samples).all():
        raise SpeechmillError("the samples hold NaN or infinity")
    return samples.astype(np.float32) / (1 if samples.dtype.kind == "f" else FULL_SCALE)
