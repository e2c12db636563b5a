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
WAV_PCM, WAV_FLOAT = 1, 3  # how a WAV's header names its encoding
NOTHING: Samples = np.zeros(0, np.int16)


def fill(samples: Samples, length: int) -> Samples:
    """Return the first `length` samples, repeated from the start if there are fewer."""
    return samples[:length] if len(samples) >= length else np.resize(samples, length)


def to_length(samples: Samples, shortest: int, longest: int) -> Samples:
    """Return the samples repeated up to `shortest`, or cut down to `longest`, if need be."""
    return fill(samples, min(max(len(samples), shortest), longest))


def quantise(values: NDArray[np.floating]) -> Samples:
    """Round values whose full scale is 1 to 16-bit samples, clipping any beyond it."""
    scaled = values * FULL_SCALE
    np.rint(scaled, out=scaled)
    scaled.clip(-FULL_SCALE, FULL_SCALE - 1, out=scaled)
    return scaled.astype(np.int16)


class Tape:
    """A reader that takes any number of samples at a time from a stream of blocks."""

    def __init__(self, blocks: Iterable[Samples]) -> None:
        self._blocks = iter(blocks)
        self._ahead = NOTHING

    def peek(self, count: int) -> Samples:
        """Return the next `count` samples, or all that are left, without moving on."""
        parts = [self._ahead]
        have = len(self._ahead)
        while have < count:
            block = next(self._blocks, None)
            if block is None:
                break
            parts.append(block)
            have += len(block)
        if len(parts) > 1:
            self._ahead = np.concatenate(parts)
        return self._ahead[:count]

    def read(self, count: int) -> Samples:
        """Return the next `count` samples, or all that are left, and move past them."""
        samples = self.peek(count)
        self._ahead = self._ahead[count:]
        return samples


def write_wav(path: Path, blocks: Iterable[Samples], rate: int, channels: int = 1) -> None:
    """Write blocks of samples as a 16-bit WAV. With several channels, each is [time, channels]."""
    with path.open("wb") as file, wave.open(file, "wb") as wav:
        wav.setparams((channels, 2, rate, 0, "NONE", ""))
        for block in blocks:
            if file.tell() + block.nbytes > MAX_WAV_BYTES:
                raise UnusableAudio("too long: a WAV file holds at most 4 GB")
            wav.writeframesraw(np.ascontiguousarray(block).data)


def wav_bytes(samples: NDArray[np.int16 | np.float32], rate: int) -> bytes:
    """Return the bytes of a WAV file that holds samples of [time] or [time, channels]."""
    channels = samples.shape[1] if samples.ndim > 1 else 1
    encoding = WAV_FLOAT if samples.dtype.kind == "f" else WAV_PCM
    header = wav_header(encoding, channels, samples.itemsize, rate, samples.nbytes)
    return b"".join([header, np.ascontiguousarray(samples).data])


def wav_header(encoding: int, channels: int, sample_bytes: int, rate: int, size: int) -> bytes:
    """Return the header of a WAV file whose samples take `size` bytes in all."""
    frame_bytes = channels * sample_bytes
    bits = 8 * sample_bytes
    fmt = struct.pack(
        "<IHHIIHH", 16, encoding, channels, rate, frame_bytes * rate, frame_bytes, bits
    )
    return struct.pack("<4sI8s20s4sI", b"RIFF", 36 + size, b"WAVEfmt ", fmt, b"data", size)


def read_wav(path: Path) -> Samples:
    """Return the samples of a file that `write_wav` wrote, or raise `DamagedFile`."""
    try:
        with path.open("rb") as file, wave.open(file) as wav:
            count = wav.getnframes()
            data = wav.readframes(count)
    except wave.Error, EOFError, RuntimeError:
        raise DamagedFile(path, "it has no WAV header") from None
    if len(data) != 2 * count or not count:
        raise DamagedFile(path, "it is cut short")
    return np.frombuffer(data, np.int16)
