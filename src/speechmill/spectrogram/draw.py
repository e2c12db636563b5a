"""Draws views of a clip on a CPU, from one STFT."""

from collections.abc import Collection, Iterator

import numba
import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from speechmill.audio.samples import Samples, fill
from speechmill.config.settings import Frontend
from speechmill.spectrogram.compiled import compiled
from speechmill.spectrogram.picture import (
    FFT,
    HOP,
    ROWS,
    SCALED_WINDOW,
    Pixels,
    View,
    destinations,
    fixed_view,
    samples_for,
)

Floats = NDArray[np.float32]
STRIP = 32  # frames transformed at a time, to stay in cache


def draw_clip(samples: Samples, clip: str, frontend: Frontend) -> Iterator[Pixels]:
    """Yield a picture for each of the clip's fixed views."""
    return draw(samples, [fixed_view(frontend, clip, number) for number in range(frontend.views)])


def draw(samples: Samples, views: Collection[View]) -> Iterator[Pixels]:
    """Yield a (ROWS, width) picture for each view; row 0 is 0 Hz. A short clip is repeated."""
    width = max((view.offset + view.width for view in views), default=1)
    wave = fill(samples, samples_for(width)).astype(np.float64)  # once, since frames overlap
    frames = sliding_window_view(wave[HOP:], FFT)[::HOP]
    real, imaginary = np.empty((2, ROWS, width), np.float32)
    for start in range(0, width, STRIP):
        strip = slice(start, start + STRIP)
        bins = np.fft.rfft(frames[strip] * SCALED_WINDOW)[:, :ROWS].T
        real[:, strip], imaginary[:, strip] = bins.real, bins.imag
    for view in views:
        pixels = np.empty((ROWS, view.width), np.uint8)
        _warp_to_grey(real, imaginary, destinations(view.alpha), view.offset, pixels)
        yield pixels


@compiled(error_model="numpy")
def _warp_to_grey(
    real: Floats, imaginary: Floats, targets: NDArray[np.float64], offset: int, pixels: Pixels
) -> None:
    """Fill `pixels` with the warped STFT's power in decibels, from column `offset` on.

    `targets` has the fractional row that each bin moves to. The work goes one row at a time, so
    that all the arithmetic happens in the first-level cache.
    """
    rows, width = pixels.shape
    x, y = np.empty(width, np.float32), np.empty(width, np.float32)  # a row's real and imaginary
    first = 0  # the lowest bin that lands within one row of this one
    for row in range(rows):
        x[:] = 0
        y[:] = 0
        while targets[first] <= row - 1:
            first += 1
        for source in range(first, rows):
            if targets[source] >= row + 1:
                break
            share = np.float32(1 - abs(targets[source] - row))
            source_x, source_y = real[source, offset:], imaginary[source, offset:]
            for column in range(width):
                x[column] += share * source_x[column]
                y[column] += share * source_y[column]
        line = pixels[row]
        for column in range(width):
            line[column] = _decibels(x[column] * x[column] + y[column] * y[column])


@numba.njit(inline="always", error_model="numpy")
def _decibels(power: np.float32) -> np.uint8:
    """Return 10 log10(power), truncated to 0..255. Unlike `log10`, this arithmetic vectorises."""
    one = np.float32(1)
    bits = np.float32(max(power, one)).view(np.int32)
    octaves = np.float32(np.int32(bits >> 23) - np.int32(127))
    mantissa = np.int32((bits & 0x7FFFFF) | 0x3F800000).view(np.float32)
    z = (mantissa - one) / (mantissa + one)  # ln(mantissa) = 2 (z + z^3/3 + z^5/5 + ...)
    z2 = z * z
    series = np.float32(1 / 5) + z2 * (np.float32(1 / 7) + z2 * np.float32(1 / 9))
    series = z * (one + z2 * (np.float32(1 / 3) + z2 * series))
    # The factors are 10 log10(2) and 20 / ln(10).
    level = octaves * np.float32(3.0102999566) + series * np.float32(8.6858896381)
    return np.uint8(np.int32(min(level, np.float32(255))))
