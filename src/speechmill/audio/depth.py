"""Audio of more than 16 bits: how deep a file is, and writing a WAV as deep."""

from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from speechmill.audio.samples import MAX_WAV_BYTES, WAV_FLOAT, WAV_PCM, wav_header
from speechmill.runtime.errors import UnusableAudio


class Depth(NamedTuple):
    """How a WAV holds a sample."""

    encoding: int
    size: int  # in bytes


def depth_of(codec: str, sample_format: str) -> Depth | None:
    """Return the depth that keeps all of a file's precision, or None if 16 bits do.

    The arguments are FFmpeg's names. A lossy codec decodes to floats, but has no depth of its own.
    """
    if not codec.startswith(("pcm_", "flac", "alac", "wavpack")):
        return None
    if sample_format.startswith(("flt", "dbl")):
        return Depth(WAV_FLOAT, 8 if sample_format.startswith("dbl") else 4)
    if sample_format.startswith(("s32", "s64")):  # FFmpeg widens 24 bits to 32
        return Depth(WAV_PCM, 4 if codec.startswith(("pcm_s32", "pcm_s64")) else 3)
    return None


def write_deep_wav(
    path: Path, blocks: Iterable[NDArray[np.floating]], rate: int, channels: int, depth: Depth
) -> None:
    """Write blocks of floats [time, channels], on a full scale of 1, as a WAV of that depth."""
    with path.open("wb") as file:
        start = file.write(wav_header(depth.encoding, channels, depth.size, rate, 0))
        for block in blocks:
            file.write(_encoded(block, depth))
            if file.tell() > MAX_WAV_BYTES:
                raise UnusableAudio("too long: a WAV file holds at most 4 GB")
        size = file.tell() - start
        file.write(bytes(size % 2))  # a chunk is padded to an even length
        file.seek(0)
        file.write(wav_header(depth.encoding, channels, depth.size, rate, size))


def _encoded(block: NDArray[np.floating], depth: Depth) -> bytes:
    if depth.encoding == WAV_FLOAT:
        return block.astype(f"<f{depth.size}").tobytes()
    full_scale = 2 ** (8 * depth.size - 1)
    whole = np.rint(block.astype(np.float64) * full_scale).clip(-full_scale, full_scale - 1)
    in_four_bytes = whole.astype("<i4").reshape(-1, 1).view(np.uint8)
    return bytes(in_four_bytes[:, : depth.size].tobytes())
