"""Made-up talk with enough in it to tell one utterance, and one voice, from another."""

import numpy as np

RATE = 16_000


def talk(seed, voice=None, seconds=5.0, rate=RATE):
    """Syllables with formants of their own. A `voice` has a pitch, a microphone and a room."""
    rng, own = (
        np.random.default_rng(seed),
        np.random.default_rng([seed if voice is None else voice, 1]),
    )
    pitch, colour, room = own.uniform(90, 250), own.normal(0, 6, 24), own.normal(0, 6, 24)
    syllables, length = [], round(seconds * rate)
    while sum(map(len, syllables)) < length:
        time = np.arange(round(rng.uniform(0.1, 0.25) * rate)) / rate
        hertz = pitch * rng.uniform(0.93, 1.07) * np.arange(1, 7000 // pitch)
        formants = rng.uniform([300, 900, 2000], [900, 2000, 3300])
        gains = (1 / (1 + ((hertz[:, None] - formants) / 150) ** 2)).sum(1) + 0.03
        sound = gains @ np.sin(
            2 * np.pi * hertz[:, None] * time + rng.uniform(0, 6, (len(hertz), 1))
        )
        pause = np.zeros(round(rng.uniform(0.01, 0.12) * rate))
        syllables += [sound * np.hanning(len(time)) ** 0.5 * rng.uniform(0.4, 1), pause]

    def coloured(wave, decibels):
        curve = np.interp(np.fft.rfftfreq(length, 1 / rate), np.linspace(0, 8000, 24), decibels)
        wave = np.fft.irfft(np.fft.rfft(wave[:length]) * 10 ** (curve / 20), length)
        return wave / wave.std()

    speech, hiss = (
        coloured(np.concatenate(syllables), colour),
        coloured(rng.normal(size=length), room),
    )
    return (2500 * speech + 25 * hiss).astype(np.int16)
