"""Noise mixed into speech at a chosen signal-to-noise ratio."""

import warnings

import numpy as np
from numpy.typing import NDArray

from speechmill.audio.measure import FRAME, SILENCE, SILENCE_DB, frame_levels
from speechmill.audio.samples import Samples
from speechmill.runtime.errors import SilentAudio, UnusableAudio

with warnings.catch_warnings():
    warnings.simplefilter("ignore")  # it looks for an ffmpeg command, which mixing does not use
    from pydub import AudioSegment

CEILING = 0.98 * 2**31  # the highest peak of a mixture, in the 32-bit samples that are mixed
TEST_SHARE = 0.2


class Noise:
    """A recording of noise, from which audible stretches are taken.

    The last fifth of the noise is only for the test set.
    """

    def __init__(self, samples: Samples) -> None:
        audible = np.flatnonzero(frame_levels(samples) >= SILENCE) * FRAME
        if not len(audible):
            raise SilentAudio(f"silent: nothing above {SILENCE_DB} dBFS")
        if len(audible) < 2:
            raise UnusableAudio("too short: it is no more than a click")
        first_test = int(len(audible) * (1 - TEST_SHARE))
        train, test = audible[:first_test], audible[first_test:]
        self._train = _part(samples, train)
        self._test = _part(samples, test)

    def stretch(self, length: int, place: float, *, test: bool) -> Samples:
        """Return `length` samples from the test set's part of the noise, or from the rest.

        `place`, from 0 to 1, chooses the start. A noise that is too short is looped.
        """
        part, starts = self._test if test else self._train
        start = int(starts[int(place * len(starts))])
        return part.take(np.arange(start, start + length), mode="wrap")


def _part(samples: Samples, starts: NDArray[np.intp]) -> tuple[Samples, NDArray[np.intp]]:
    """Return the samples that cover the frames at `starts`, and those starts within them."""
    return samples[starts[0] : starts[-1] + FRAME], starts - starts[0]


def mix(speech: Samples, noise: Samples, *, snr_db: float) -> tuple[Samples, Samples]:
    """Add noise to speech of the same length, and return (noisy, clean).

    Both are turned down alike if the sum would clip.
    """
    voice, background = _segment(speech), _segment(noise)
    if not background.rms:
        raise UnusableAudio("too short: it ends before its noise can be heard")
    gain = voice.dBFS - background.dBFS - snr_db
    peak = voice.max + background.max * 10 ** (gain / 20)
    headroom = min(0.0, 20 * np.log10(CEILING / peak))
    voice = voice.apply_gain(headroom)
    noisy = voice.overlay(background.apply_gain(gain + headroom))
    return _samples(noisy), _samples(voice)


def _segment(samples: Samples) -> AudioSegment:
    # pydub slices in whole milliseconds; calling each sample one keeps lengths exact. The wider
    # samples keep quiet noise from being rounded away before it is added.
    wide = samples.astype(np.int32) << 16
    return AudioSegment(wide.tobytes(), sample_width=4, frame_rate=1000, channels=1)


def _samples(segment: AudioSegment) -> Samples:
    return np.rint(np.frombuffer(segment.raw_data, np.int32) / 2**16).astype(np.int16)
