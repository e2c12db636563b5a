"""Brings a noisy recording into step with its clean original."""

import numpy as np

from speechmill.audio.measure import FRAME, frame_levels
from speechmill.audio.samples import Samples
from speechmill.config.sampling import SPEECH_RATE
from speechmill.runtime.errors import UnusableAudio

FFT = 1 << 15
MAX_DELAY = SPEECH_RATE // 2
EXCERPT = FFT - 2 * MAX_DELAY
TOP_HZ = 4000  # every channel carries speech up to here
CERTAIN = 11  # deviations by which a peak of the correlation must stand out
NEARBY = 8  # samples
ROUNDING = 2  # samples by which two files of one duration can differ after resampling
CODEC_PADDING = 3 * SPEECH_RATE // 10


def in_step(
    noisy: Samples, clean: Samples, *, padded: tuple[bool, bool]
) -> tuple[Samples, Samples]:
    """Both, cut to what they share. `padded` says of each whether its codec may lengthen it."""
    found = _delay(noisy, clean)
    delay, inverted = found or (0, False)
    surplus = len(noisy) - len(clean)
    allowed = CODEC_PADDING if padded[surplus < 0] else ROUNDING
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
    return (~noisy if inverted else noisy)[: len(clean)], clean[: len(noisy)]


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
    """By how many samples the noisy side lags, and whether its polarity is inverted.

    The loudest second nearly always settles it. Under heavy noise, the others add their evidence.
    """
    slopes = [
        np.diff(side[: min(len(noisy), len(clean))].astype(np.float32)) for side in (noisy, clean)
    ]
    shared, own = (np.einsum("i,i", side, slopes[1]) for side in slopes)
    if abs(shared - own) < 0.03 * own:  # the usual case: the very speech, with something added
        return 0, False
    levels = np.convolve(frame_levels(clean), np.ones(EXCERPT // FRAME))[EXCERPT // FRAME - 1 :]
    loudest = int(levels.argmax()) * FRAME
    others = range(loudest % EXCERPT, len(clean), EXCERPT)
    padded = np.pad(noisy, (MAX_DELAY, 0))
    total = np.zeros(2 * MAX_DELAY + 1)
    for start in dict.fromkeys([loudest, *others[:20]]):
        spectra = [
            np.fft.rfft(side * np.hanning(len(side)), FFT)[: TOP_HZ * FFT // SPEECH_RATE]
            for side in (padded[start:][:FFT], clean[start:][:EXCERPT])
        ]
        # With every frequency given one weight, the peak is sharp, and pitch gives no rivals.
        cross = spectra[0] * spectra[1].conj()
        total += np.fft.irfft(cross / (np.abs(cross) + 1e-9), FFT)[: len(total)]
        peak = int(np.abs(total).argmax())
        if abs(total[peak]) > CERTAIN * total.std():
            at_zero = peak == MAX_DELAY and total[peak] > 0
            return (0, False) if at_zero else _refined(noisy, clean, peak - MAX_DELAY)
    return None if len(clean) >= EXCERPT else (0, False)  # too brief to tell


def _refined(noisy: Samples, clean: Samples, rough: int) -> tuple[int, bool]:
    """To the sample. A filter may move the best fit a little, so a pair in step stays as it is."""
    sides, fits = (noisy.astype(np.float32), clean.astype(np.float32)), {}
    for delay in (0, *range(rough - NEARBY, rough + NEARBY + 1)):
        late, early = sides[0][max(0, delay) :], sides[1][max(0, -delay) :]
        fits[delay] = float(np.einsum("i,i", late[: len(early)], early[: len(late)]))
    best = max(fits, key=lambda delay: abs(fits[delay]))
    return (0, False) if fits[0] > 0.97 * abs(fits[best]) else (best, fits[best] < 0)
