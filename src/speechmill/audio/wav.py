"""Reads the plainest WAV files without FFmpeg, which is slower to open one than to read it."""

import io
import struct
from collections.abc import Iterator
from contextlib import contextmanager
from typing import BinaryIO

import numpy as np

from speechmill.audio.given import InMemory, Media
from speechmill.audio.samples import Samples
from speechmill.errors import UnreadableAudio

PLAIN = struct.Struct("<4s4x8sIHHI4xHH")  # up to the end of the format chunk
BLOCK_BYTES = 1 << 21


def plain_wav(media: Media) -> tuple[int, Iterator[Samples]] | None:
    """The rate and the samples, if it is 16-bit mono PCM whose samples end where the file does."""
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
    return (rate, _blocks(media, start)) if chunk[:4] == b"data" and whole else None


def _blocks(media: Media, start: int) -> Iterator[Samples]:
    with _opened(media) as file:
        file.seek(start)
        while block := file.read(BLOCK_BYTES):
            yield np.frombuffer(block, "<i2", len(block) // 2)


@contextmanager
def _opened(media: Media) -> Iterator[BinaryIO]:
    try:
        with io.BytesIO(media.data) if isinstance(media, InMemory) else open(media, "rb") as file:
            yield file
    except OSError as error:
        raise UnreadableAudio.because(error) from None
