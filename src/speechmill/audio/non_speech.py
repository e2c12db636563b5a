"""Made-up noise, tones and music, to show an encoder what is not speech."""

from collections.abc import Iterator, Sequence

import numpy as np
from numpy.typing import NDArray

from speechmill.audio.samples import Samples, quantise
from speechmill.config.sampling import SPEECH_RATE

Wave = NDArray[np.float64]


def non_speech(lengths: Sequence[float]) -> Iterator[Samples]:
    """At 16 kHz, and about as many seconds long as `lengths`, since an encoder hears length too."""
    rng = np.random.RandomState(0)  # whose stream NumPy promises to keep
    for seconds in np.quantile(lengths, [0.2, 0.5, 0.8]):
        time = np.arange(2 * int(max(seconds, 0.5) * SPEECH_RATE / 2)) / SPEECH_RATE
        for make in (_noise, _tone, _music, _music):
            wave = make(time, rng)
            yield quantise(wave / wave.std() * rng.uniform(0.02, 0.15))


def _noise(time: Wave, rng: np.random.RandomState) -> Wave:
    bins = np.fft.rfft(rng.normal(size=len(time)))
    return np.fft.irfft(bins / (np.arange(len(bins)) + 50) ** rng.uniform(0, 1))


def _tone(time: Wave, rng: np.random.RandomState) -> Wave:
    return np.sin(2 * np.pi * rng.uniform(200, 2000) * time) * (time % 1 < rng.uniform(0.5, 1.5))


def _music(time: Wave, rng: np.random.RandomState) -> Wave:
    """Three plucked voices on a pentatonic scale, over a drum."""
    beat = rng.uniform(0.15, 0.4)
    wave = _noise(time, rng) * np.exp(-25 * (time % (2 * beat)))
    wave /= 3 * wave.std()
    for lowest, length in ((65, 4 * beat), (196, 2 * beat), (392, beat)):
        notes, since = np.divmod(time, length)
        semitones = rng.choice([0, 2, 4, 7, 9, 12], int(notes[-1]) + 1)[notes.astype(int)]
        phase = 2 * np.pi * lowest * 2 ** (semitones / 12) * since
        wave += sum(np.sin(n * phase) / n for n in range(1, 7)) * np.exp(-2 * since / length)
    return wave
