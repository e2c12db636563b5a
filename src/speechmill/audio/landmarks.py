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

LOW_RATE = 6300  # that the sound is first brought down to
TAPS, HOP = 16, 64  # samples at that rate
FRAMES_A_SECOND = LOW_RATE / HOP
EDGES = np.array([6, 9, 12, 16, 20, 25, 31, 38, 46, 54])  # of nine bands, in bins of 49 Hz
MOMENTS = 5 * np.arange(9)  # frames after the onset
SMOOTHING = np.array([1, 2, 3, 3, 2, 1], np.float32)
FLOOR = 3e-4  # of the mean power; what a codec leaves below it is its own
RISE_FRAMES, LEAST_RISE, APART = 3, 0.4, 6  # an onset rises by so much, in nepers, and stands alone
A_SECOND, FEWEST = 4, 16  # the strongest onsets that are kept
Floats = NDArray[np.float32]


class Landmarks(NamedTuple):
    frames: NDArray[np.uint16]  # in order
    codes: NDArray[np.uint64]


def find_landmarks(samples: Samples, rate: int) -> Landmarks:
    if len(samples) < rate * 0.6:
        return Landmarks(np.zeros(0, np.uint16), np.zeros(0, np.uint64))
    power = sliding_window_view(_band_power(samples, rate), len(SMOOTHING), axis=0) @ SMOOTHING
    logs = np.log(power + (FLOOR * power.mean() + 1))
    loudness = logs @ np.full(logs.shape[1], 1 / logs.shape[1], np.float32)
    rise = (loudness[RISE_FRAMES:] - loudness[:-RISE_FRAMES])[: len(logs) - MOMENTS[-1]]
    nearby = sliding_window_view(np.pad(rise, APART), len(rise)).max(0)
    onsets = np.flatnonzero((rise == nearby) & (rise > LEAST_RISE))
    most = max(FEWEST, A_SECOND * len(samples) // rate)
    onsets = np.sort(onsets[np.argsort(-rise[onsets], kind="stable")[:most]])
    slopes = np.diff(logs[onsets[:, None] + MOMENTS], axis=2)
    bits = (slopes > np.roll(slopes, len(MOMENTS) // 2, axis=1))[:, 1:]
    return Landmarks(onsets.astype(np.uint16), np.packbits(bits).view("<u8"))


def _band_power(samples: Samples, rate: int) -> Floats:
    """[frames, bands]. As two matrix products, it takes a fraction of an STFT's time."""
    step, low_pass = _low_pass(rate)
    blocks = samples[: len(samples) // step * step].reshape(-1, step).astype(np.float32)
    low = _sliding_product(blocks, low_pass).ravel()
    bins = _sliding_product(low[: len(low) // HOP * HOP].reshape(-1, HOP), _FOURIER)
    power: Floats = np.square(bins, out=bins) @ _BANDS
    return power


def _sliding_product(blocks: Floats, matrix: Floats) -> Floats:
    """Of each block, followed by as much of the next as the matrix has rows for."""
    product = blocks[:-1] @ matrix[: (step := blocks.shape[1])]
    product += blocks[1:, : len(matrix) - step] @ matrix[step:]
    return product


@cache
def _low_pass(rate: int) -> tuple[int, Floats]:
    """The samples in a block, and the matrix that brings a block down to the low rate."""
    ratio = Fraction(rate, LOW_RATE)
    outputs = ratio.denominator * math.ceil(TAPS / ratio.denominator)
    step, taps = int(outputs * ratio), float(TAPS * ratio)
    times = np.arange(step + math.ceil(taps))[:, None] - np.arange(outputs) * float(ratio)
    window = (0.54 - 0.46 * np.cos(2 * np.pi * times / (taps - 1))) * (times >= 0) * (times < taps)
    matrix = np.sinc((times - taps / 2) / float(ratio)) * window / float(ratio)
    return step, matrix[: 2 * step].astype(np.float32)


def _fourier() -> tuple[Floats, Floats]:
    """The windowed cosines and sines of the bins in use, and the band that each belongs to."""
    bins = np.arange(EDGES[0], EDGES[-1])
    turns = np.outer(np.arange(2 * HOP), bins) * (np.pi / HOP)
    waves = np.hstack([np.cos(turns), np.sin(turns)]) * np.hanning(2 * HOP)[:, None]
    bands = np.eye(len(EDGES) - 1)[EDGES.searchsorted(np.tile(bins, 2), "right") - 1]
    return waves.astype(np.float32), bands.astype(np.float32)


_FOURIER, _BANDS = _fourier()
