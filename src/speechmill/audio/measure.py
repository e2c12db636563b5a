"""Loudness, clipping and bandwidth of a clip."""

from functools import cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from xxhash import xxh3_128_hexdigest

from speechmill.audio.samples import FULL_SCALE, Samples, fill
from speechmill.config.sampling import FRAME_AT

FRAME = 1024
SILENCE_DB = -60
SILENCE = FULL_SCALE * 10 ** (SILENCE_DB / 20)
BAND_FLOOR_DB = -60  # a frequency this far below the strongest is outside the bandwidth


class Sound(NamedTuple):
    """What `describe` measures of a clip."""

    level_db: float
    clipped: float  # the share of samples at full scale
    bandwidth_hz: int


def frame_levels(samples: Samples, frame: int = FRAME) -> NDArray[np.float32]:
    """Return the RMS of each frame, with any constant offset removed."""
    frames = frames_of(samples, frame).astype(np.float32)
    frames -= np.einsum("ij->i", frames)[:, None] / frame
    levels: NDArray[np.float32] = np.sqrt(np.einsum("ij,ij->i", frames, frames) / frame)
    return levels


def is_silent(samples: Samples, frame: int = FRAME) -> bool:
    """Tell whether every frame is below `SILENCE_DB`."""
    # Speech is told from silence by a glance at a few frames, nearly always.
    glance = frames_of(samples, frame)[::16].ravel()
    return all(frame_levels(part, frame).max() < SILENCE for part in (glance, samples))


def sound_hash(samples: Samples) -> str:
    """Return a hash of the samples, in hexadecimal."""
    return xxh3_128_hexdigest(np.ascontiguousarray(samples).data)


def describe(samples: Samples, rate: int) -> Sound:
    """Measure a clip's level, clipping and bandwidth. `rate` must be one of `FRAME_AT`."""
    frame = FRAME_AT[rate]
    frames = frames_of(samples, frame)
    sampled = frames[:: max(1, len(frames) // 48)].astype(np.float32)
    spectra = np.fft.rfft(sampled * hann(frame), norm="forward")
    power = np.square(np.abs(spectra)).mean(axis=0)[2:]  # a constant offset fills bins 0 and 1
    # Rounding to 16 bits leaves noise in every band, which must not count as signal.
    floor = max(power.max() * 10 ** (BAND_FLOOR_DB / 10), 0.5 / frame)
    top_bin = np.flatnonzero(power > floor).max(initial=0) + 2
    limit = FULL_SCALE - 8
    clipped = np.count_nonzero(samples > limit) + np.count_nonzero(samples < -limit)
    return Sound(
        level_db=round(float(20 * np.log10(np.maximum(sampled.std(), 1) / FULL_SCALE)), 1),
        clipped=round(float(clipped / len(samples)), 5),
        bandwidth_hz=round(float(top_bin * rate / frame)),
    )


def frames_of(samples: Samples, frame: int) -> Samples:
    """Return the whole frames, as [frames, frame]. Samples too few for one are repeated."""
    return fill(samples, max(1, len(samples) // frame) * frame).reshape(-1, frame)


@cache
def hann(frame: int) -> NDArray[np.float32]:
    """Return a Hann window of `frame` samples. It is cached, so do not write to it."""
    return np.hanning(frame).astype(np.float32)
