"""Aligns a noisy recording with its clean original, by cross-correlation."""

import numpy as np
from numpy.typing import NDArray

from speechmill.audio.measure import FRAME, frame_levels
from speechmill.audio.samples import Samples
from speechmill.config.sampling import SPEECH_RATE
from speechmill.runtime.errors import UnusableAudio

FFT = 1 << 15
MAX_DELAY = SPEECH_RATE // 2  # samples, in either direction
EXCERPT = FFT - 2 * MAX_DELAY  # samples of clean speech that one FFT searches for: about a second
TOP_HZ = 4000  # every channel carries speech up to here
CERTAIN = 11  # standard deviations by which a peak of the correlation must stand out
NEARBY = 8  # samples on each side of a rough delay, among which the exact one is sought
ROUNDING = 2  # samples by which two files of one duration can differ after resampling
CODEC_PADDING = 3 * SPEECH_RATE // 10  # samples that a lossy codec may add to a file


def in_step(
    noisy: Samples, clean: Samples, *, padded: tuple[bool, bool]
) -> tuple[Samples, Samples]:
    """Return (noisy, clean), aligned in time and polarity, and cut to the stretch that they share.

    `padded` says of each, in that order, whether its codec may have lengthened it. Raises
    `UnusableAudio` if their lengths differ too much, or if they do not hold the same speech.
    """
    found = _delay(noisy, clean)
    delay, inverted = found or (0, False)
    surplus = len(noisy) - len(clean)
    noisy_is_padded, clean_is_padded = padded
    longer_is_padded = clean_is_padded if surplus < 0 else noisy_is_padded
    allowed = CODEC_PADDING if longer_is_padded else ROUNDING
    if min(abs(surplus), abs(surplus - delay)) > allowed:
        raise UnusableAudio(
            f"unequal length: noisy is {len(noisy) / SPEECH_RATE:.4f} s "
            f"and clean is {len(clean) / SPEECH_RATE:.4f} s"
        )
    if found is None:
        raise UnusableAudio(
            "mismatched: the noisy file does not hold the clean speech, within half a second"
        )
    noisy, clean = noisy[max(0, delay) :], clean[max(0, -delay) :]
    if inverted:
        noisy = ~noisy  # not -noisy, since the lowest integer has no negative
    return noisy[: len(clean)], clean[: len(noisy)]


def hold_the_same_speech(one: Samples, other: Samples) -> bool:
    """Tell whether two recordings are versions of one, in their later half as in the whole.

    Recordings that only open with the same jingle are not.
    """
    length = min(len(one), len(other))
    if max(len(one), len(other)) - length > MAX_DELAY or not (one.any() and other.any()):
        return False
    if length < EXCERPT:
        return length > FRAME and bool(abs(np.corrcoef(one[:length], other[:length])[0, 1]) > 0.5)
    later = min(length // 2, length - EXCERPT)
    return all(_delay(one[start:], other[start:]) is not None for start in (0, later))


def _delay(noisy: Samples, clean: Samples) -> tuple[int, bool] | None:
    """Return by how many samples the noisy side lags, and whether its polarity is inverted.

    Returns None if the clean speech is not found in it. The loudest second nearly always settles
    the delay. Under heavy noise, the other seconds add their evidence.
    """
    if _is_plainly_aligned(noisy, clean):
        return 0, False
    loudest = _loudest_excerpt(clean)
    others = range(loudest % EXCERPT, len(clean), EXCERPT)
    padded = np.pad(noisy, (MAX_DELAY, 0))
    correlation = np.zeros(2 * MAX_DELAY + 1)  # for each delay, from -MAX_DELAY to MAX_DELAY
    for start in dict.fromkeys([loudest, *others[:20]]):
        noisy_spectrum = _low_spectrum(padded[start:][:FFT])
        clean_spectrum = _low_spectrum(clean[start:][:EXCERPT])
        # With every frequency given one weight (GCC-PHAT), the peak is sharp, and pitch gives no
        # rival peaks.
        cross = noisy_spectrum * clean_spectrum.conj()
        correlation += np.fft.irfft(cross / (np.abs(cross) + 1e-9), FFT)[: len(correlation)]
        peak = int(np.abs(correlation).argmax())
        if abs(correlation[peak]) > CERTAIN * correlation.std():
            at_zero = peak == MAX_DELAY and correlation[peak] > 0
            return (0, False) if at_zero else _refined(noisy, clean, peak - MAX_DELAY)
    if len(clean) < EXCERPT:  # too brief to tell
        return 0, False
    return None


def _is_plainly_aligned(noisy: Samples, clean: Samples) -> bool:
    """Tell whether `noisy` is the very same speech with something added, which is usual."""
    length = min(len(noisy), len(clean))
    noisy_slope = np.diff(noisy[:length].astype(np.float32))
    clean_slope = np.diff(clean[:length].astype(np.float32))
    shared_energy = np.einsum("i,i", noisy_slope, clean_slope)
    clean_energy = np.einsum("i,i", clean_slope, clean_slope)
    return bool(abs(shared_energy - clean_energy) < 0.03 * clean_energy)


def _loudest_excerpt(samples: Samples) -> int:
    """Return where the loudest `EXCERPT` samples start."""
    frames = EXCERPT // FRAME
    levels = np.convolve(frame_levels(samples), np.ones(frames))[frames - 1 :]
    return int(levels.argmax()) * FRAME


def _low_spectrum(samples: Samples) -> NDArray[np.complexfloating]:
    """Return the windowed spectrum, up to `TOP_HZ`."""
    return np.fft.rfft(samples * np.hanning(len(samples)), FFT)[: TOP_HZ * FFT // SPEECH_RATE]


def _refined(noisy: Samples, clean: Samples, rough: int) -> tuple[int, bool]:
    """Return the exact delay near a rough one, and whether the polarity is inverted.

    A filter may move the best fit a little, so a pair that fits nearly as well with no delay
    stays as it is.
    """
    noisy_wave, clean_wave = noisy.astype(np.float32), clean.astype(np.float32)
    fits = {}
    for delay in (0, *range(rough - NEARBY, rough + NEARBY + 1)):
        late, early = noisy_wave[max(0, delay) :], clean_wave[max(0, -delay) :]
        fits[delay] = float(np.einsum("i,i", late[: len(early)], early[: len(late)]))
    best = max(fits, key=lambda delay: abs(fits[delay]))
    if fits[0] > 0.97 * abs(fits[best]):
        return 0, False
    return best, fits[best] < 0
