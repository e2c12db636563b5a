"""Audio as users hand it over: a path, a binary file object, or an array with its rate."""

import io
import os
from pathlib import Path
from typing import Any, BinaryIO, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from speechmill.audio.samples import FULL_SCALE, wav_bytes
from speechmill.runtime.errors import SpeechmillError


class InMemory(NamedTuple):
    """A media file's bytes. Its name's suffix helps to tell the format."""

    name: str
    data: bytes


class Pipe:
    """A binary file object that is decoded while it is still being written.

    `head` has the bytes that were already taken from it.
    """

    def __init__(self, file: Any, head: bytes) -> None:
        self.is_wav = head.startswith(b"RIFF")
        self.failure: BaseException | None = None  # what ended the reading, to be raised later
        self._head = head
        self._read = getattr(file, "read1", file.read)  # `read` would wait to fill its buffer

    def read(self, size: int) -> bytes:
        """Return up to `size` bytes, as soon as there are any."""
        if self._head:
            taken, self._head = self._head[:size], self._head[size:]
            return taken
        try:
            return b"" if self.failure else bytes(self._read(size))
        except BaseException as failure:  # such as Ctrl-C, which FFmpeg could not pass on
            self.failure = failure
            return b""


Media = Path | InMemory
Audio = str | os.PathLike[str] | BinaryIO | InMemory | ArrayLike
MOST_CHANNELS = 64
MOST_OVERLOAD = 8  # times full scale. Samples beyond it are on some other scale


def is_file(audio: object) -> bool:
    """Tell whether `audio` is a file (a path, a file object or bytes) rather than an array."""
    is_open = hasattr(audio, "read") and hasattr(audio, "close")
    return is_open or isinstance(audio, str | os.PathLike | bytes | InMemory)


def as_media(audio: Any, rate: int | None = None) -> Media:
    """Return any audio as a path or a file in memory.

    A file object is read from its start. An array, which needs `rate`, becomes a WAV, to be
    decoded as files are.
    """
    if isinstance(audio, InMemory):
        return audio
    if isinstance(audio, str | os.PathLike):
        return Path(audio)
    if not is_file(audio):
        return InMemory("samples.wav", _as_wav(np.asarray(audio), checked_rate(rate)))
    data = audio if isinstance(audio, bytes) else _read(audio)
    if not isinstance(data, bytes):
        raise SpeechmillError("open the file in binary mode, with 'rb'")
    return InMemory(str(getattr(audio, "name", "")), data)


def as_live_media(audio: Any) -> Media | Pipe:
    """Return a file as a `Pipe`, if it is a file object in a format that plays without seeking."""
    if not hasattr(audio, "read") or isinstance(audio, io.TextIOBase):
        return as_media(audio)
    head = audio.read(12)
    is_mp4_or_caf = head[4:8] in (b"ftyp", b"moov", b"mdat", b"wide") or head[:4] == b"caff"
    if is_mp4_or_caf or not head:  # the index of those may come last
        return InMemory("", head + audio.read())
    return Pipe(audio, head)


def as_floats(block: ArrayLike) -> NDArray[Any]:
    """Check a block of mono samples, and return it as float32. Integers are scaled to ±1."""
    samples = np.asarray(block)
    if samples.ndim != 1 or samples.dtype.kind not in "fiu":
        raise SpeechmillError(f"expected mono samples, not {samples.dtype} {samples.shape}")
    if not np.isfinite(samples).all():
        raise SpeechmillError("the samples hold NaN or infinity")
    return samples.astype(np.float32) / (1 if samples.dtype.kind == "f" else FULL_SCALE)


def as_live_floats(block: ArrayLike) -> NDArray[Any]:
    """Return a block of live audio as float32. It may be [time, 1], as sound cards give it."""
    if isinstance(block, bytes | bytearray | memoryview):
        raise SpeechmillError(
            "expected arrays; for 16-bit bytes, use numpy.frombuffer(block, 'i2')"
        )
    samples = np.asarray(block)
    floats = as_floats(samples[:, 0] if samples.shape[1:] == (1,) else samples)
    if samples.dtype.kind == "u" or np.abs(floats).max(initial=0) > MOST_OVERLOAD:
        raise SpeechmillError("the samples should be 16-bit integers, or floats from -1 to 1")
    return floats


def checked_rate(rate: Any) -> int:
    """Return `rate` as an int, or raise `SpeechmillError` if it cannot be a sample rate."""
    is_number = isinstance(rate, int | float | np.integer)
    if not (is_number and 1000 <= rate <= 768_000 and rate % 1 == 0):
        raise SpeechmillError(f"the rate should be a whole number of hertz, not {rate!r}")
    return int(rate)


def _read(file: Any) -> object:
    """Return all that a file object holds. One in text mode gives a str, or None if that fails."""
    if hasattr(file, "seekable") and file.seekable():
        file.seek(0)
    try:
        return file.read()
    except UnicodeDecodeError:
        return None


def _as_wav(samples: np.ndarray[Any, Any], rate: int) -> bytes:
    """Return an array of [time], [time, channels] or [channels, time] as a WAV file's bytes.

    Libraries differ in whether channels come first, but there are always fewer of those.
    """
    if samples.ndim == 2 and samples.shape[0] < samples.shape[1]:
        samples = samples.T
    channels = samples.shape[1] if samples.ndim == 2 else 1
    if (
        samples.ndim not in (1, 2)
        or not 0 < channels <= MOST_CHANNELS
        or samples.dtype.kind not in "fi"
    ):
        raise SpeechmillError(
            f"expected samples [time] or [time, channels], not {samples.dtype} {samples.shape}"
        )
    if samples.nbytes > 2**32 - 100:
        raise SpeechmillError("an array may hold 4 GB; give longer audio as a file")
    return wav_bytes(samples if samples.dtype == np.int16 else samples.astype(np.float32), rate)
