"""Tells whether a noisy recording is its clean speech with a noise added, and nothing else.

An added noise is independent of the speech. What an echo, a filter, clipping or a codec changes
is not: it is strong at the same times and frequencies as the speech is.
"""

import math

import numpy as np
from numpy.typing import NDArray

from speechmill.audio.measure import frames_of, hann
from speechmill.audio.samples import Samples

FRAME = 1024  # 64 ms, which resolves a voice's harmonics
MOST_FRAMES = 64
MOST_DEPENDENCE = 0.2  # added noise gives under 0.1 nearly always, and a room 0.3 to 0.7
HARMLESS_GAINS = (0.9, 1.1)  # as when a mixture was turned down so as not to clip
Floats = NDArray[np.float32]


def is_additive(noisy: Samples, clean: Samples) -> bool:
    """Tell whether `noisy` is `clean` plus noise. Both must be at 16 kHz, and aligned."""
    return dependence(noisy, clean) < MOST_DEPENDENCE


def dependence(noisy: Samples, clean: Samples) -> float:
    """Return how far the power of `noisy - clean` follows that of the speech, from -1 to 1."""
    step = math.ceil(len(clean) / (FRAME * MOST_FRAMES))
    speech = frames_of(clean, FRAME)[::step].astype(np.float32)
    mixture = frames_of(noisy, FRAME)[::step].astype(np.float32)
    # Estimate the speech's gain in the mixture. Noise that happens to resemble the speech
    # misleads the estimate, so a gain of 1 is tried as well.
    estimate = (mixture * speech).sum() / (np.square(speech).sum() + 1)
    gains = (1, np.clip(estimate, *HARMLESS_GAINS))
    pattern = _detail(speech)
    return min(_cosine(pattern, _detail(mixture - gain * speech)) for gain in gains)


def _cosine(one: Floats, other: Floats) -> float:
    return float((one * other).sum() / (np.linalg.norm(one) * np.linalg.norm(other) + 1e-9))


def _detail(frames: Floats) -> Floats:
    """Return log magnitudes, less what a loud moment or a loud band alone accounts for."""
    magnitudes = np.abs(np.fft.rfft(frames * hann(FRAME)))
    detail: Floats = np.log(magnitudes + magnitudes.mean() + 1)
    detail -= detail.mean(0)
    detail -= detail.mean(1, keepdims=True)
    return detail
