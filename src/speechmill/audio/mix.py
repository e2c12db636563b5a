"""Noise mixed into speech at a chosen signal-to-noise ratio."""

import warnings

import numpy as np

from speechmill.audio.measure import FRAME, SILENCE, SILENCE_DB, frame_levels
from speechmill.audio.samples import Samples
from speechmill.runtime.errors import SilentAudio, UnusableAudio

with warnings.catch_warnings():
    warnings.simplefilter("ignore")  # it looks for an ffmpeg command, which mixing does not use
    from pydub import AudioSegment

CEILING = 0.98 * 2**31
TEST_SHARE = 0.2


class Noise:
    """Gives stretches that can be heard. The last fifth of the noise is only for the test set."""

    def __init__(self, samples: Samples) -> None:
        audible = np.flatnonzero(frame_levels(samples) >= SILENCE) * FRAME
        if not len(audible):
            raise SilentAudio(f"silent: nothing above {SILENCE_DB} dBFS")
        if len(audible) < 2:
            raise UnusableAudio("too short: it is no more than a click")
        first_test = int(len(audible) * (1 - TEST_SHARE))
        train, test = audible[:first_test], audible[first_test:]
        self._parts = [
            (samples[frames[0] : frames[-1] + FRAME], frames - frames[0])
            for frames in (train, test)
        ]

    def stretch(self, length: int, place: float, *, test: bool) -> Samples:
        """`place`, from 0 to 1, chooses the start. A noise that is too short is looped."""
        part, starts = self._parts[test]
        start = int(starts[int(place * len(starts))])
        return part.take(np.arange(start, start + length), mode="wrap")


def mix(speech: Samples, noise: Samples, *, snr_db: float) -> tuple[Samples, Samples]:
    """(noisy, clean), both turned down alike if their sum would clip. Lengths must be equal."""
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
