"""Reads the plainest WAV files without FFmpeg, which is slower to start than they are to read."""

import io
import struct
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import BinaryIO

import numpy as np

from speechmill.audio.given import InMemory, Media
from speechmill.audio.samples import Samples
from speechmill.config.sampling import FRAME_AT
from speechmill.runtime.errors import UnreadableAudio, UnusableAudio

PLAIN = struct.Struct("<4s4x8sIHHI4xHH")  # up to the end of the format chunk
BLOCK_BYTES = 1 << 21


@dataclass
class PlainWav:
    """Stands in for an `AudioFile` at the file's own rate."""

    media: Media
    start: int  # in bytes
    rate: int
    source_rate: int
    codec: str = "pcm_s16le"
    bad_packets: int = 0
    failure: UnusableAudio | None = None

    def __iter__(self) -> Iterator[Samples]:
        with _opened(self.media) as file:
            file.seek(self.start)
            while block := file.read(BLOCK_BYTES):
                yield np.frombuffer(block, "<i2", len(block) // 2)


def plain_wav(media: Media) -> PlainWav | None:
    """If it is 16-bit mono PCM at a usual rate, whose samples end where the file does."""
    if not media.name.lower().endswith(".wav"):
        return None
    with _opened(media) as file:
        riff, wave, size, kind, channels, rate, *widths = PLAIN.unpack(
            file.read(PLAIN.size).ljust(PLAIN.size)
        )
        if (riff, wave, size, kind, channels, widths) != (b"RIFF", b"WAVEfmt ", 16, 1, 1, [2, 16]):
            return None
        while (chunk := file.read(8))[:4] == b"LIST":  # the ffmpeg command writes its name there
            file.seek((int.from_bytes(chunk[4:], "little") + 1) // 2 * 2, io.SEEK_CUR)
        start, length = file.tell(), int.from_bytes(chunk[4:], "little")
        whole = length and length % 2 == 0 and start + length == file.seek(0, io.SEEK_END)
    plain = chunk[:4] == b"data" and whole and rate in FRAME_AT
    return PlainWav(media, start, rate, rate) if plain else None


@contextmanager
def _opened(media: Media) -> Iterator[BinaryIO]:
    try:
        with io.BytesIO(media.data) if isinstance(media, InMemory) else open(media, "rb") as file:
            yield file
    except OSError as error:
        raise UnreadableAudio.because(error) from None
