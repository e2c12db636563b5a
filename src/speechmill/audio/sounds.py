"""Many kinds of made-up noise, signal and music, from which a model learns what speech is not."""

from collections.abc import Iterator

import numpy as np
from numpy.random import RandomState
from numpy.typing import NDArray

from speechmill.audio.samples import Samples, quantise
from speechmill.sampling import SPEECH_RATE as RATE

Wave = NDArray[np.float64]
SCALES = ([0, 2, 4, 7, 9, 12], [0, 2, 3, 5, 7, 8, 10, 12], [0, 4, 7, 12], [0, 2, 4, 5, 7, 9, 11])
TABLE = 1024  # samples in one period of an instrument's wave


def made_up_sounds(count: int, seconds: float) -> Iterator[Samples]:
    """At 16 kHz. Half of them are music."""
    rng = RandomState(0)  # whose stream NumPy promises to keep
    time = np.arange(2 * round(seconds * RATE / 2)) / RATE
    kinds = (_music, _noise, _music, _signal, _music, _knocks, _music, _signal)
    for number in range(count):
        wave = _level(kinds[number % len(kinds)](time, rng))
        if rng.rand() < 0.5:
            wave += _level(_steady_noise(time, rng)) * 10 ** rng.uniform(-3, -1)
        yield quantise(wave * 10 ** rng.uniform(-2, -0.7))


def _level(wave: Wave) -> Wave:
    return wave / float(wave.std() + 1e-9)


def _steady_noise(time: Wave, rng: RandomState) -> Wave:
    """From white to brown, and at times through a band."""
    bins = np.fft.rfft(rng.uniform(-1, 1, len(time)))
    hertz = np.linspace(20, RATE / 2, len(bins))
    width = rng.choice([0.5, 1.5, 20, 20])
    band = np.exp(-np.square(np.log(hertz / 10 ** rng.uniform(2, 3.7)) / width))
    return np.fft.irfft(bins * band / hertz ** rng.uniform(0, 1))


def _noise(time: Wave, rng: RandomState) -> Wave:
    """Steady, or swelling as wind and traffic do."""
    knots = rng.normal(0, rng.choice([0, 0, 0.5, 1]), 2 + int(time[-1] * rng.uniform(0.2, 2)))
    swell = np.interp(time, np.linspace(0, time[-1], len(knots)), np.exp(knots))
    return _steady_noise(time, rng) * swell


def _knocks(time: Wave, rng: RandomState) -> Wave:
    """Steps, typing or applause."""
    starts = np.append(0, np.sort(rng.uniform(0, time[-1], int(time[-1] * rng.uniform(1, 12)))))
    latest = np.searchsorted(starts, time, "right") - 1
    decay = np.exp((starts[latest] - time) * rng.uniform(10, 100))
    wave: Wave = _steady_noise(time, rng) * decay * rng.uniform(0.2, 1, len(starts))[latest]
    return wave


def _signal(time: Wave, rng: RandomState) -> Wave:
    """A tone, hum, sweep or siren, alone or in a pair, and perhaps beeping."""
    wave = np.zeros(len(time))
    for _ in range(rng.choice([1, 1, 2])):
        octaves = rng.choice([0, 0, 0.4, 2]) * np.sin(
            time * rng.uniform(0.1, 4) + rng.uniform(0, 6)
        )
        hertz = np.minimum(10 ** rng.uniform(1.7, 3.5) * 2**octaves, 7000)
        wave += _played(hertz, rng, harmonics=rng.choice([1, 1, 4, 20]))
    beeps: Wave = wave * (time / rng.uniform(0.2, 2) % 1 < rng.uniform(0.3, 1.7))
    return beeps


def _music(time: Wave, rng: RandomState) -> Wave:
    """A few voices, plucked or held, at times with drums and in a hall."""
    beat, scale, key = rng.uniform(0.1, 0.3), SCALES[rng.randint(4)], 2 ** rng.rand()
    wave = np.zeros(len(time))
    for _ in range(rng.randint(1, 6)):
        length = beat * rng.choice([1, 2, 2, 4, 8, 16])
        place, since = np.divmod(time, length)
        notes, count = place.astype(int), int(place[-1]) + 1
        pitches = 49 * key * 2 ** (rng.randint(5) + rng.choice(scale, count) / 12)
        vibrato = 1 + rng.choice([0, 0, 0.01]) * np.sin(35 * time)
        loudness = rng.uniform(0.5, 1, count) * (rng.rand(count) < rng.uniform(0.7, 1.5))
        shape = np.exp(-rng.choice([0, 1, 3, 6]) * since / length)
        shape *= np.minimum(
            1, np.minimum(since / rng.choice([0.003, 0.05]), (length - since) / 0.01)
        )
        voice = _played(pitches[notes] * vibrato, rng, harmonics=rng.choice([1, 3, 8, 20]))
        wave += _level(voice * shape * loudness[notes]) * rng.uniform(0.3, 1)
    for _ in range(rng.choice([0, 0, 1, 3])):
        since = (time + beat * rng.randint(4)) % (beat * rng.choice([1, 2, 4, 4]))
        wave += _level(_steady_noise(time, rng) * np.exp(-rng.uniform(8, 50) * since)) * rng.rand()
    if rng.rand() < 0.5:
        echoes = rng.uniform(-0.05, 0.05, len(time)) * np.exp(-time * rng.uniform(3, 15))
        wave += np.fft.irfft(np.fft.rfft(wave) * np.fft.rfft(echoes))
    return wave


def _played(hertz: Wave, rng: RandomState, *, harmonics: int) -> Wave:
    numbers = np.arange(1, max(1, min(harmonics, int(RATE / 2 / hertz.max()))) + 1)
    strengths = rng.uniform(0.2, 1, len(numbers)) / numbers ** rng.uniform(0.5, 2)
    period = np.fft.irfft(np.append(0, strengths), TABLE)
    wave: Wave = _level(period)[(np.cumsum(hertz) * (TABLE / RATE)).astype(int) % TABLE]
    return wave
