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

BINS = 186  # of a spectrum, up to 8 kHz
CEPSTRA = 64  # coefficients that are kept of each spectrum
SIZE = 2 * CEPSTRA
QUIET_FRAMES, LOUD_FRAMES = 24, 64  # more tell sources apart no better
FLOOR = 100  # of the power in a bin: a little above what rounding to 16 bits leaves
SPEECH_IN_PAUSES = 0.3  # how far the quiet spectrum follows the loud one
SPREAD, SHORT_SPREAD = 400, 1800  # see `own_spread`; measured on six single speakers
Timbre = NDArray[np.float32]

_HERTZ = np.arange(BINS) * (PICTURE_RATE / FRAME)
_ORDER = np.arange(CEPSTRA)
_COSINES = np.cos(np.outer(np.arange(BINS) + 0.5, _ORDER) * np.pi / BINS) * (2 / BINS) ** 0.5
_LOUD_WEIGHTS = (_ORDER + 2) / 12 * np.exp(-np.square(_ORDER / 50))
_QUIET_WEIGHTS = ((_ORDER + 3) / 13) ** 1.5 / 2 * np.exp(-np.square(_ORDER / 45))


def timbre_of(samples: Samples, rate: int) -> Timbre:
    """Return a clip's timbre: `SIZE` numbers, the loud frames' cepstrum and then the quiet's."""
    frame = FRAME_AT[rate]
    frames = frames_of(samples, frame)
    by_level = np.argsort(frame_levels(samples, frame), kind="stable")
    quietest_tenth = by_level[: len(by_level) // 10 + 1]
    loudest_half = by_level[len(by_level) // 2 :]
    quiet = _cepstrum(_evenly_picked(frames, quietest_tenth, QUIET_FRAMES), rate)
    loud = _cepstrum(_evenly_picked(frames, loudest_half, LOUD_FRAMES), rate)
    background = quiet - SPEECH_IN_PAUSES * loud
    return np.append(loud * _LOUD_WEIGHTS, background * _QUIET_WEIGHTS).astype(np.float32)


def own_spread(seconds: NDArray[np.number]) -> NDArray[np.float64]:
    """Return the expected squared distance of `seconds` of speech from its source's timbre."""
    return SPREAD + SHORT_SPREAD / seconds.astype(np.float64)


def _evenly_picked(frames: Samples, chosen: NDArray[np.intp], most: int) -> Samples:
    """Return up to `most` frames, evenly spaced among those whose indices are `chosen`."""
    places = np.linspace(0, len(chosen) - 1, min(most, len(chosen))).astype(int)
    picked: Samples = frames[chosen[places]]
    return picked


def _cepstrum(frames: Samples, rate: int) -> NDArray[np.float64]:
    """Return the cepstrum of the frames' mean log spectrum, over the same bins at any rate."""
    spacing = rate / frames.shape[1]  # hertz from one bin to the next
    bins = np.fft.rfft(frames * hann(frames.shape[1]), norm="forward")
    bins = bins[:, : int(_HERTZ[-1] / spacing) + 2] * FRAME
    decibels = 10 * np.log10(np.square(bins.real) + np.square(bins.imag) + FLOOR).mean(0)
    spectrum = np.interp(
        _HERTZ / spacing, np.arange(len(decibels)), decibels, right=10 * np.log10(FLOOR)
    )
    cepstrum: NDArray[np.float64] = spectrum @ _COSINES
    return cepstrum
