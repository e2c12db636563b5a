"""A clip's long-term spectra, which tell of the voice, the room and the microphone, not the words.

One is of its quietest tenth, and one of its loudest half. They are kept as cepstra, weighted so
that every coefficient varies about as much between the clips of one source. The weights were
fitted to which clips of VoxLingua107's development set share a video.
"""

import numpy as np
from numpy.typing import NDArray

from speechmill.audio.measure import FRAME, frame_levels, frames_of, hann
from speechmill.audio.samples import Samples
from speechmill.config.sampling import FRAME_AT, PICTURE_RATE

BINS, CEPSTRA = 186, 64  # up to 8 kHz
SIZE = 2 * CEPSTRA
QUIET_FRAMES, LOUD_FRAMES = 24, 64  # more tell sources apart no better
FLOOR = 100  # of the power in a bin: a little above what rounding to 16 bits leaves
SPEECH_IN_PAUSES = 0.3  # how far the quiet spectrum follows the loud one
SPREAD, SHORT_SPREAD = 400, 1800  # measured on six single speakers
Timbre = NDArray[np.float32]

_HERTZ = np.arange(BINS) * (PICTURE_RATE / FRAME)
_ORDER = np.arange(CEPSTRA)
_COSINES = np.cos(np.outer(np.arange(BINS) + 0.5, _ORDER) * np.pi / BINS) * (2 / BINS) ** 0.5
_LOUD = (_ORDER + 2) / 12 * np.exp(-np.square(_ORDER / 50))
_QUIET = ((_ORDER + 3) / 13) ** 1.5 / 2 * np.exp(-np.square(_ORDER / 45))


def timbre_of(samples: Samples, rate: int) -> Timbre:
    """[SIZE]."""
    frames = frames_of(samples, frame := FRAME_AT[rate])
    order = np.argsort(frame_levels(samples, frame), kind="stable")
    quiet = _cepstrum(_some(frames, order[: len(order) // 10 + 1], QUIET_FRAMES), rate)
    loud = _cepstrum(_some(frames, order[len(order) // 2 :], LOUD_FRAMES), rate)
    return np.append(loud * _LOUD, (quiet - SPEECH_IN_PAUSES * loud) * _QUIET).astype(np.float32)


def own_spread(seconds: NDArray[np.number]) -> NDArray[np.float64]:
    """The squared distance that so much speech is expected to lie from its source's timbre."""
    return SPREAD + SHORT_SPREAD / seconds.astype(np.float64)


def _some(frames: Samples, chosen: NDArray[np.intp], most: int) -> Samples:
    spread = np.linspace(0, len(chosen) - 1, min(most, len(chosen))).astype(int)
    some: Samples = frames[chosen[spread]]
    return some


def _cepstrum(frames: Samples, rate: int) -> NDArray[np.float64]:
    spacing = rate / frames.shape[1]
    bins = np.fft.rfft(frames * hann(frames.shape[1]), norm="forward")
    bins = bins[:, : int(_HERTZ[-1] / spacing) + 2] * FRAME
    decibels = 10 * np.log10(np.square(bins.real) + np.square(bins.imag) + FLOOR).mean(0)
    spectrum = np.interp(
        _HERTZ / spacing, np.arange(len(decibels)), decibels, right=10 * np.log10(FLOOR)
    )
    cepstrum: NDArray[np.float64] = spectrum @ _COSINES
    return cepstrum
