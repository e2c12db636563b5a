"""Noise mixed into speech at a chosen signal-to-noise ratio."""

import numpy as np
from numpy.typing import NDArray

from speechmill.audio.measure import FRAME, SILENCE, SILENCE_DB, frame_levels
from speechmill.audio.samples import Samples, quantise
from speechmill.runtime.errors import SilentAudio, UnusableAudio

CEILING = 0.98  # the highest peak of a mixture
TEST_SHARE = 0.2
Wave = NDArray[np.floating]  # on a full scale of 1


class Noise:
    """A recording of noise, from which audible stretches are taken.

    If it `is_shared` between training and the test set, its last fifth is only for the latter.
    """

    def __init__(self, samples: Samples, *, is_shared: bool = True) -> None:
        audible = np.flatnonzero(frame_levels(samples) >= SILENCE) * FRAME
        if not len(audible):
            raise SilentAudio(f"silent: nothing above {SILENCE_DB} dBFS")
        if len(audible) < 2:
            raise UnusableAudio("too short: it is no more than a click")
        first_test = int(len(audible) * (1 - TEST_SHARE))
        self._samples = samples
        # Where each audible frame starts: of the test set's part, and of the rest.
        self._starts = {True: audible, False: audible}
        if is_shared:
            self._starts = {True: audible[first_test:], False: audible[:first_test]}

    def part(self, *, test: bool) -> Samples:
        """Return the test set's part of the noise or the rest, without silence at its ends."""
        starts = self._starts[test]
        return self._samples[starts[0] : starts[-1] + FRAME]

    def offset(self, place: float, *, test: bool) -> int:
        """Return the first sample of a stretch. `place`, from 0 to 1, chooses it."""
        starts = self._starts[test]
        return int(starts[int(place * len(starts))])

    def stretch(self, length: int, place: float, *, test: bool) -> Samples:
        """Return `length` samples from that `offset` on. A part that is too short is looped."""
        start = self.offset(place, test=test) - self.offset(0, test=test)
        return self.part(test=test).take(np.arange(start, start + length), mode="wrap")


def at_snr(speech: Wave, noise: Wave, snr_db: float) -> Wave:
    """Return the noise at the level that lies `snr_db` below the speech's. Silence stays silent."""
    noise_power = np.square(noise).mean()
    if not noise_power:
        return noise
    scaled: Wave = noise * np.sqrt(np.square(speech).mean() / noise_power) * 10 ** (-snr_db / 20)
    return scaled


def as_pair(noisy: Wave, clean: Wave) -> tuple[Samples, Samples]:
    """Return two waves as 16-bit samples. Both are turned down alike if either would clip."""
    gain = CEILING / max(CEILING, np.abs(noisy).max(), np.abs(clean).max())
    return quantise(noisy * gain), quantise(clean * gain)


def measured_snr(noisy: Samples, clean: Samples) -> float | None:
    """Return the ratio, in dB, of the speech to what was added to it, or None if nothing was."""
    speech = clean.astype(np.float64)
    added = np.square(noisy - speech).sum()
    return float(10 * np.log10(np.square(speech).sum() / added)) if added else None
