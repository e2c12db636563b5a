"""Made-up noise, tones and music, to show an encoder what is not speech."""

from collections.abc import Iterator, Sequence

import numpy as np
from numpy.typing import NDArray

from speechmill.audio.samples import Samples, quantise
from speechmill.config.sampling import SPEECH_RATE

Wave = NDArray[np.float64]


def non_speech(lengths: Sequence[float]) -> Iterator[Samples]:
    """Yield twelve sounds at 16 kHz: noise, a tone and two tunes, at each of three lengths.

    They are about as many seconds long as `lengths`, since an encoder hears length too.
    """
    rng = np.random.RandomState(0)  # whose stream NumPy promises to keep
    for seconds in np.quantile(lengths, [0.2, 0.5, 0.8]):
        time = np.arange(2 * int(max(seconds, 0.5) * SPEECH_RATE / 2)) / SPEECH_RATE
        for make in (_noise, _tone, _music, _music):
            wave = make(time, rng)
            yield quantise(wave / wave.std() * rng.uniform(0.02, 0.15))


def _noise(time: Wave, rng: np.random.RandomState) -> Wave:
    """Return noise of a random colour, from white to brown."""
    bins = np.fft.rfft(rng.normal(size=len(time)))
    return np.fft.irfft(bins / (np.arange(len(bins)) + 50) ** rng.uniform(0, 1))


def _tone(time: Wave, rng: np.random.RandomState) -> Wave:
    """Return a sine tone that is steady, or that beeps once a second."""
    hertz = rng.uniform(200, 2000)
    is_on = time % 1 < rng.uniform(0.5, 1.5)
    return np.where(is_on, np.sin(2 * np.pi * hertz * time), 0)


def _music(time: Wave, rng: np.random.RandomState) -> Wave:
    """Return three plucked voices on a pentatonic scale, over a drum."""
    beat = rng.uniform(0.15, 0.4)
    wave = _noise(time, rng) * np.exp(-25 * (time % (2 * beat)))
    wave /= 3 * wave.std()
    for lowest_hz, note_seconds in ((65, 4 * beat), (196, 2 * beat), (392, beat)):
        note_numbers, since_pluck = np.divmod(time, note_seconds)
        tune = rng.choice([0, 2, 4, 7, 9, 12], int(note_numbers[-1]) + 1)
        semitones = tune[note_numbers.astype(int)]
        phase = 2 * np.pi * lowest_hz * 2 ** (semitones / 12) * since_pluck
        harmonics = sum(np.sin(n * phase) / n for n in range(1, 7))
        wave += harmonics * np.exp(-2 * since_pluck / note_seconds)
    return wave
