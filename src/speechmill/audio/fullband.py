"""Lets a 16 kHz enhancer work on audio of any rate, without losing what lies above 8 kHz."""

import math
from collections.abc import Callable

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from speechmill.config.sampling import SPEECH_RATE

Wave = NDArray[np.float32]
FRAME, HOP = 320, 160
GUIDE_HZ = (5000, 7500)  # the band whose gain the one above 8 kHz is given


def at_own_rate(enhance: Callable[[Wave], Wave], wave: Wave, rate: int) -> Wave:
    """Return `wave` enhanced, at the same rate and with as many samples.

    `enhance` is given the band up to 8 kHz. The band above is added back, turned down in each
    frame by as much as `enhance` turned down `GUIDE_HZ`.
    """
    if rate == SPEECH_RATE:
        return enhance(wave)
    # Resampling is done by FFT, over a padded length that is a whole number at both rates.
    unit = rate // math.gcd(rate, SPEECH_RATE)
    length = unit * math.ceil((len(wave) + rate / 20) / unit)  # the end must not wrap around
    length_at_16k = length * SPEECH_RATE // rate
    bins = np.fft.rfft(wave, length, norm="forward")
    noisy = np.fft.irfft(bins, length_at_16k, norm="forward").astype(np.float32)
    enhanced = enhance(noisy)
    result = np.fft.irfft(np.fft.rfft(enhanced, norm="forward"), length, norm="forward")
    if rate > SPEECH_RATE:
        bins[: length_at_16k // 2 + 1] = 0
        gains = np.minimum(1, _guide(enhanced) / (_guide(noisy) + 1e-9))
        middles = (np.arange(len(gains)) * HOP + FRAME / 2) * rate / SPEECH_RATE
        upper = np.fft.irfft(bins, length, norm="forward")
        result += upper * np.interp(np.arange(length), middles, gains)
    return result[: len(wave)].astype(np.float32)


def _guide(wave: Wave) -> NDArray[np.float64]:
    """Return each frame's amplitude in the band `GUIDE_HZ`."""
    frames = sliding_window_view(wave, FRAME)[::HOP] * np.hanning(FRAME)
    low, high = (hertz * FRAME // SPEECH_RATE for hertz in GUIDE_HZ)
    amplitudes: NDArray[np.float64] = np.linalg.norm(np.fft.rfft(frames)[:, low:high], axis=1)
    return amplitudes
