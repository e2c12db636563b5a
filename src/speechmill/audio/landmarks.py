"""Marks in a clip's sound that a copy still has after any codec, gain or trimming.

A landmark is an onset, with 64 bits about the 0.4 s after it: whether the difference between
two neighbouring bands is greater at one moment than at another (after Haitsma and Kalker, 2002).
Only the band that a telephone passes is used.
"""

import math
from fractions import Fraction
from functools import cache
from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from speechmill.audio.samples import Samples

LOW_RATE = 6300  # Hz; the sound is first resampled to this
TAPS = 16  # the low-pass filter's length, in samples at that rate
HOP = 64  # samples at that rate from one frame to the next
FRAMES_A_SECOND = LOW_RATE / HOP
EDGES = np.array([6, 9, 12, 16, 20, 25, 31, 38, 46, 54])  # of nine bands, in bins of 49 Hz
MOMENTS = 5 * np.arange(9)  # frames after the onset
SMOOTHING = np.array([1, 2, 3, 3, 2, 1], np.float32)
FLOOR = 3e-4  # of the mean power; what a codec leaves below it is its own
RISE_FRAMES = 3  # over which a rise in loudness is measured
LEAST_RISE = 0.4  # for an onset, in nepers
APART = 6  # frames on each side of an onset that have no greater rise
A_SECOND = 4  # the strongest onsets are kept: so many for each second of a clip,
FEWEST = 16  # or so many, if that is more
Floats = NDArray[np.float32]


class Landmarks(NamedTuple):
    """A clip's landmarks: the frame of each onset, and the 64 bits that describe it."""

    frames: NDArray[np.uint16]  # in order
    codes: NDArray[np.uint64]


def find_landmarks(samples: Samples, rate: int) -> Landmarks:
    """Return a clip's landmarks. A clip of under 0.6 s has none."""
    if len(samples) < rate * 0.6:
        return Landmarks(np.zeros(0, np.uint16), np.zeros(0, np.uint64))
    power = sliding_window_view(_band_power(samples, rate), len(SMOOTHING), axis=0) @ SMOOTHING
    log_power = np.log(power + (FLOOR * power.mean() + 1))
    onsets = _strongest_onsets(log_power, most=max(FEWEST, A_SECOND * len(samples) // rate))
    # The differences between neighbouring bands, as [onsets, 9 moments, 8 pairs of bands].
    slopes = np.diff(log_power[onsets[:, None] + MOMENTS], axis=2)
    # Each moment but the first is compared with another, which gives 8 x 8 bits.
    bits = (slopes > np.roll(slopes, len(MOMENTS) // 2, axis=1))[:, 1:]
    return Landmarks(onsets.astype(np.uint16), np.packbits(bits).view("<u8"))


def _strongest_onsets(log_power: Floats, most: int) -> NDArray[np.intp]:
    """Return, in order, up to `most` frames at which the loudness rises most steeply."""
    frames, bands = log_power.shape
    loudness = log_power @ np.full(bands, 1 / bands, np.float32)
    rise = loudness[RISE_FRAMES:] - loudness[:-RISE_FRAMES]
    rise = rise[: frames - MOMENTS[-1]]  # all of an onset's moments must lie within the clip
    greatest_nearby = sliding_window_view(np.pad(rise, APART), len(rise)).max(0)
    onsets = np.flatnonzero((rise == greatest_nearby) & (rise > LEAST_RISE))
    strongest = np.argsort(-rise[onsets], kind="stable")[:most]
    return np.sort(onsets[strongest])


def _band_power(samples: Samples, rate: int) -> Floats:
    """Return the power as [frames, bands].

    As two matrix products, one to resample and one to transform, it takes a fraction of an STFT's
    time.
    """
    step, low_pass = _low_pass(rate)
    blocks = samples[: len(samples) // step * step].reshape(-1, step).astype(np.float32)
    low = _sliding_product(blocks, low_pass).ravel()
    bins = _sliding_product(low[: len(low) // HOP * HOP].reshape(-1, HOP), _FOURIER)
    power: Floats = np.square(bins, out=bins) @ _BANDS
    return power


def _sliding_product(blocks: Floats, matrix: Floats) -> Floats:
    """Multiply `matrix` into each block, extended by as much of the next as it has rows for."""
    step = blocks.shape[1]
    product = blocks[:-1] @ matrix[:step]
    product += blocks[1:, : len(matrix) - step] @ matrix[step:]
    return product


@cache
def _low_pass(rate: int) -> tuple[int, Floats]:
    """Return a block's length, and the windowed-sinc matrix that resamples one to `LOW_RATE`."""
    ratio = Fraction(rate, LOW_RATE)
    outputs = ratio.denominator * math.ceil(TAPS / ratio.denominator)
    step = int(outputs * ratio)
    taps = float(TAPS * ratio)
    times = np.arange(step + math.ceil(taps))[:, None] - np.arange(outputs) * float(ratio)
    hamming = 0.54 - 0.46 * np.cos(2 * np.pi * times / (taps - 1))
    window = np.where((times >= 0) & (times < taps), hamming, 0)
    matrix = np.sinc((times - taps / 2) / float(ratio)) * window / float(ratio)
    return step, matrix[: 2 * step].astype(np.float32)


def _fourier() -> tuple[Floats, Floats]:
    """Return the windowed cosines and sines of the bins in use, and a matrix that sums bands."""
    bins = np.arange(EDGES[0], EDGES[-1])
    angles = np.outer(np.arange(2 * HOP), bins) * (np.pi / HOP)
    waves = np.hstack([np.cos(angles), np.sin(angles)]) * np.hanning(2 * HOP)[:, None]
    band_of_wave = EDGES.searchsorted(np.tile(bins, 2), "right") - 1
    bands = np.eye(len(EDGES) - 1)[band_of_wave]
    return waves.astype(np.float32), bands.astype(np.float32)


_FOURIER, _BANDS = _fourier()
