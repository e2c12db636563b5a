"""Mono 16-bit samples, whole or as a stream of blocks, and their WAV files."""

import struct
import wave
from collections.abc import Iterable
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from speechmill.runtime.errors import DamagedFile, UnusableAudio

Samples = NDArray[np.int16]
FULL_SCALE = 32768
MAX_WAV_BYTES = 2**32 - 1000
NOTHING: Samples = np.zeros(0, np.int16)


def fill(samples: Samples, length: int) -> Samples:
    """The first `length` samples, repeated from the start if there are fewer."""
    return samples[:length] if len(samples) >= length else np.resize(samples, length)


def to_length(samples: Samples, shortest: int, longest: int) -> Samples:
    return fill(samples, min(max(len(samples), shortest), longest))


def quantise(values: NDArray[np.floating]) -> Samples:
    """Samples from values whose full scale is 1."""
    scaled = values * FULL_SCALE
    return np.rint(scaled, scaled).clip(-FULL_SCALE, FULL_SCALE - 1, scaled).astype(np.int16)


class Tape:
    """Reads any number of samples at a time from a stream of blocks."""

    def __init__(self, blocks: Iterable[Samples]) -> None:
        self._blocks = iter(blocks)
        self._ahead = NOTHING

    def peek(self, count: int) -> Samples:
        """The next `count` samples, or all that are left, without moving on."""
        parts, have = [self._ahead], len(self._ahead)
        while have < count and (block := next(self._blocks, None)) is not None:
            parts.append(block)
            have += len(block)
        if len(parts) > 1:
            self._ahead = np.concatenate(parts)
        return self._ahead[:count]

    def read(self, count: int) -> Samples:
        samples = self.peek(count)
        self._ahead = self._ahead[count:]
        return samples


def write_wav(path: Path, blocks: Iterable[Samples], rate: int, channels: int = 1) -> None:
    """With several channels, blocks are [time, channels]."""
    with path.open("wb") as file, wave.open(file, "wb") as wav:
        wav.setparams((channels, 2, rate, 0, "NONE", ""))
        for block in blocks:
            if file.tell() + block.nbytes > MAX_WAV_BYTES:
                raise UnusableAudio("too long: a WAV file holds at most 4 GB")
            wav.writeframesraw(np.ascontiguousarray(block).data)


def wav_bytes(samples: NDArray[np.int16 | np.float32], rate: int) -> bytes:
    """For [time] or [time, channels]."""
    channels, width = samples.shape[1] if samples.ndim > 1 else 1, samples.itemsize
    kind, frame = 3 if samples.dtype.kind == "f" else 1, channels * width
    form = struct.pack("<IHHIIHH", 16, kind, channels, rate, frame * rate, frame, 8 * width)
    size = samples.nbytes
    header = struct.pack("<4sI8s20s4sI", b"RIFF", 36 + size, b"WAVEfmt ", form, b"data", size)
    return b"".join([header, np.ascontiguousarray(samples).data])


def read_wav(path: Path) -> Samples:
    """Samples of a file that `write_wav` wrote."""
    try:
        with path.open("rb") as file, wave.open(file) as wav:
            data = wav.readframes(count := wav.getnframes())
    except wave.Error, EOFError, RuntimeError:
        raise DamagedFile(path, "it has no WAV header") from None
    if len(data) != 2 * count or not count:
        raise DamagedFile(path, "it is cut short")
    return np.frombuffer(data, np.int16)
