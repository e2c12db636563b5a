"""Reads the plainest WAV files without FFmpeg, which is slower to start than they are to read."""

import io
import struct
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import BinaryIO

import numpy as np

from speechmill.audio.given import InMemory, Media
from speechmill.audio.samples import WAV_PCM, Samples
from speechmill.config.sampling import FRAME_AT
from speechmill.runtime.errors import UnreadableAudio, UnusableAudio

PLAIN = struct.Struct("<4s4x8sIHHI4xHH")  # up to the end of the format chunk
BLOCK_BYTES = 1 << 21


@dataclass
class PlainWav:
    """A 16-bit mono WAV, which stands in for an `AudioFile` at the file's own rate."""

    media: Media
    start: int  # the byte at which the samples start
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
    """Return a reader for a plain WAV, or None for a file that needs FFmpeg.

    A plain WAV is 16-bit mono PCM at a usual rate, whose samples end where the file does.
    """
    if not media.name.lower().endswith(".wav"):
        return None
    with _opened(media) as file:
        header = file.read(PLAIN.size).ljust(PLAIN.size)
        riff, wave, format_size, encoding, channels, rate, frame_bytes, bits = PLAIN.unpack(header)
        if (riff, wave, format_size) != (b"RIFF", b"WAVEfmt ", 16):
            return None
        if (encoding, channels, frame_bytes, bits) != (WAV_PCM, 1, 2, 16):
            return None
        name, length = _chunk_header(file)
        while name == b"LIST":  # the ffmpeg command writes its name there
            file.seek(length + length % 2, io.SEEK_CUR)  # chunks are padded to an even length
            name, length = _chunk_header(file)
        start = file.tell()
        is_whole = length > 0 and length % 2 == 0 and start + length == file.seek(0, io.SEEK_END)
    if name == b"data" and is_whole and rate in FRAME_AT:
        return PlainWav(media, start, rate, rate)
    return None


def _chunk_header(file: BinaryIO) -> tuple[bytes, int]:
    """Read the next chunk's name, and its length in bytes."""
    header = file.read(8)
    return header[:4], int.from_bytes(header[4:], "little")


@contextmanager
def _opened(media: Media) -> Iterator[BinaryIO]:
    try:
        with io.BytesIO(media.data) if isinstance(media, InMemory) else open(media, "rb") as file:
            yield file
    except OSError as error:
        raise UnreadableAudio.because(error) from None
