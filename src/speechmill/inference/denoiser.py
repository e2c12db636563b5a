"""Enhances audio of any length with a trained model, in overlapping chunks."""

from collections.abc import Iterable, Iterator
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from speechmill.audio.fullband import at_own_rate
from speechmill.audio.given import Audio, as_floats, as_media, checked_rate, is_file
from speechmill.audio.samples import Tape, quantise
from speechmill.config.sampling import SPEECH_RATE
from speechmill.config.settings import ComputeSettings
from speechmill.inference.opening import open_enhancer
from speechmill.runtime.errors import SpeechmillError

if TYPE_CHECKING:
    from speechmill.networks.file import OwnClass

CHUNK_SECONDS = 8
OVERLAP_SECONDS = 1


class Denoiser:
    """A trained enhancement model, ready to take the noise out of speech.

    For example: `numpy.concatenate(list(Denoiser("model.pt").denoise(samples)))`.

    A model of the user's own network needs `network`: its class, or "module:Class". With
    `limit_db`, nothing is turned down by more than so many decibels.
    """

    def __init__(
        self,
        path: Path | str,
        compute: ComputeSettings = ComputeSettings(),
        network: OwnClass = None,
        *,
        limit_db: float | None = None,
    ) -> None:
        if limit_db is not None and not limit_db >= 0:
            raise SpeechmillError(f"the limit should be 0 dB or more, not {limit_db}")
        self._kept = 0.0 if limit_db is None else 10 ** (-limit_db / 20)  # the input's share
        self.enhancer = open_enhancer(path, compute, network)
        self.channel = self.enhancer.frontend.audio.channel
        self.on_gpu = self.enhancer.on_gpu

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
        tape = Tape(map(as_floats, chain([first], stream)))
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
            enhanced = at_own_rate(self.enhancer.enhance, ahead[:chunk], rate)  # type: ignore[arg-type]
            enhanced = enhanced + self._kept * (ahead[:chunk] - enhanced)
            if tail is not None:
                enhanced[:overlap] = tail + fade * (enhanced[:overlap] - tail)
            if len(ahead) <= chunk:
                yield enhanced
                return
            yield enhanced[:-overlap]
            tail = enhanced[-overlap:]
            tape.read(chunk - overlap)


def fade_in(length: int) -> NDArray[np.float32]:
    """Return gains that rise from 0 to 1 over `length` samples.

    The curve is flat at both ends, so a chunk's edges, where the network lacks context, count for
    nothing.
    """
    return np.sin(np.linspace(0, np.pi / 2, length, dtype=np.float32)) ** 2
