"""Harder conditions to test a model in: shorter speech, a telephone line, and noise."""

import numpy as np
from numpy.typing import NDArray

from speechmill.audio.samples import FULL_SCALE, Samples, quantise

MOST_STRESSED = 300  # held-out clips that are heard in these conditions
LENGTHS = (1, 3, 10)  # seconds
TELEPHONE_RATE = 8000  # Hz
TELEPHONE_BAND = (300, 3400)  # Hz
MU, MU_LEVELS = 255, 127  # of G.711's 8-bit companding
SNR_DB = 10
NOISE_BAND = (50, 8000)  # Hz
TELEPHONE = "telephone"
NOISE = f"noise at {SNR_DB} dB"
Wave = NDArray[np.float64]


def condition_names(longest: float) -> list[str]:
    """Return the names of the conditions that suit clips of up to `longest` seconds."""
    lengths = [f"{seconds} s" for seconds in LENGTHS if longest >= 0.9 * seconds]
    return [*lengths, TELEPHONE, NOISE]


def in_condition(samples: Samples, rate: int, name: str) -> Samples:
    """Return a clip as it sounds in one of `condition_names`."""
    if name == TELEPHONE:
        return over_telephone(samples, rate)
    if name == NOISE:
        return in_noise(samples, rate)
    return piece_of(samples, int(name.removesuffix(" s")) * rate)


def piece_of(samples: Samples, length: int, place: float = 0.5) -> Samples:
    """Return at most `length` samples. `place` goes from 0, the start, to 1, the end."""
    start = int(place * max(0, len(samples) - length))
    return samples[start : start + length]


def over_telephone(samples: Samples, rate: int) -> Samples:
    """Limit a clip to a telephone's band, and pass it through 8-bit mu-law at 8 kHz."""
    spectrum = np.fft.rfft(samples / FULL_SCALE, norm="forward")
    spectrum *= _within(TELEPHONE_BAND, len(samples), rate)
    narrow = np.fft.irfft(spectrum, round(len(samples) * TELEPHONE_RATE / rate), norm="forward")
    compressed = np.log1p(MU * np.abs(narrow).clip(max=1)) / np.log1p(MU)
    rounded = np.round(compressed * MU_LEVELS) / MU_LEVELS
    expanded = np.sign(narrow) * np.expm1(rounded * np.log1p(MU)) / MU
    spectrum = np.fft.rfft(expanded, norm="forward")
    return quantise(np.fft.irfft(spectrum, len(samples), norm="forward"))


def in_noise(samples: Samples, rate: int) -> Samples:
    """Add pink noise, which is the same for every clip of one length."""
    speech = samples / FULL_SCALE
    spectrum = np.fft.rfft(np.random.default_rng(0).normal(size=len(samples)))
    spectrum *= _within(NOISE_BAND, len(samples), rate) / np.sqrt(1 + np.arange(len(spectrum)))
    noise = np.fft.irfft(spectrum, len(samples))
    mixed: Wave = speech + noise * speech.std() / noise.std() / 10 ** (SNR_DB / 20)
    return quantise(mixed / max(1, np.abs(mixed).max()))


def _within(band: tuple[int, int], length: int, rate: int) -> NDArray[np.bool_]:
    """Return a mask of the bins that lie in `band`, for the real FFT of `length` samples."""
    hertz = np.fft.rfftfreq(length, 1 / rate)
    return (hertz >= band[0]) & (hertz <= band[1])
