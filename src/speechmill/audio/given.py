"""Audio as users hand it over: a path, a binary file object, or an array with its rate."""

import os
from pathlib import Path
from typing import Any, BinaryIO, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from speechmill.audio.samples import wav_bytes
from speechmill.runtime.errors import SpeechmillError


class InMemory(NamedTuple):
    """A media file's bytes. Its name's suffix helps to tell the format."""

    name: str
    data: bytes


Media = Path | InMemory
Audio = str | os.PathLike[str] | BinaryIO | InMemory | ArrayLike
MOST_CHANNELS = 64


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


def checked_rate(rate: object) -> int:
    """Return `rate` as an int, or raise `SpeechmillError` if it cannot be a sample rate."""
    if not (isinstance(rate, int | np.integer) and 1000 <= rate <= 768_000):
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
