"""Segmental SNR, and Hu and Loizou's (2008) predictions of listeners' ratings, at 16 kHz."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from speechmill.config.sampling import SPEECH_RATE

Array = NDArray[np.float64]
FRAME, HOP, FFT = 480, 120, 1024  # in samples
ORDER = 16  # of the linear predictors
# The share of frames that count towards the log-likelihood ratio (LLR) and the weighted spectral
# slope (WSS). The worst frames are left out.
KEPT = 0.95
TINY = np.finfo(float).eps

# Klatt's 25 critical bands, in Hz. Each starts one bandwidth above the last, from 50 Hz.
BANDWIDTHS = np.array(
    [70.0] * 7
    + [77.3724, 86.0056, 95.3398, 105.411, 116.256, 127.914, 140.423, 153.823, 168.154]
    + [183.457, 199.776, 217.153, 235.631, 255.255, 276.072, 298.126, 321.465, 346.136]
)


def composite(clean: Array, other: Array, pesq: float | None) -> dict[str, float | None]:
    """Return the segmental SNR, `ssnr`, and the predicted ratings `csig`, `cbak` and `covl`.

    The ratings, from 1 to 5, are of the speech, the background and the whole. They need the
    wide-band `pesq`, and are None without it. All four are None if the audio is too short.
    """
    if len(clean) < FRAME + HOP:
        return dict.fromkeys(["ssnr", "csig", "cbak", "covl"])
    clean_frames, other_frames = _frames(clean), _frames(other)
    ratios = _energy(clean_frames) / (_energy(clean_frames - other_frames) + TINY)
    ssnr = float(np.clip(10 * np.log10(ratios + TINY), -10, 35).mean())
    if pesq is None:
        return {"ssnr": ssnr, **dict.fromkeys(["csig", "cbak", "covl"])}
    powers = [np.abs(np.fft.rfft(frames, FFT)) ** 2 for frames in (clean_frames, other_frames)]
    llr = _trimmed_mean(_log_likelihood_ratios(*powers))
    wss = _trimmed_mean(_slope_distances(*powers))
    ratings = {
        "csig": 3.093 - 1.029 * llr + 0.603 * pesq - 0.009 * wss,
        "cbak": 1.634 + 0.478 * pesq - 0.007 * wss + 0.063 * ssnr,
        "covl": 1.594 + 0.805 * pesq - 0.512 * llr - 0.007 * wss,
    }
    return {"ssnr": ssnr, **{name: min(5.0, max(1.0, value)) for name, value in ratings.items()}}


def _frames(wave: Array) -> Array:
    """Cut a wave into overlapping frames, each under a Hann window."""
    return sliding_window_view(wave + TINY, FRAME)[::HOP][:-1] * np.hanning(FRAME + 2)[1:-1]


def _energy(frames: Array) -> Array:
    energy: Array = np.einsum("ij,ij->i", frames, frames)
    return energy


def _trimmed_mean(values: Array) -> float:
    """Return the mean of the values, without the largest few."""
    return float(np.sort(values)[: max(1, round(KEPT * len(values)))].mean())


def _log_likelihood_ratios(clean: Array, other: Array) -> Array:
    """Return each frame's log-likelihood ratio, from two power spectrograms.

    It says how much worse the other frame's linear predictor fits the clean frame than the clean
    frame's predictor does.
    """
    lags = np.arange(ORDER + 1)
    cosines = np.cos(2 * np.pi * np.outer(np.arange(FFT // 2 + 1), lags) / FFT)
    cosines[1:-1] *= 2
    matrices, predictors = [], []
    for power in (clean, other):
        correlation = power @ cosines
        correlation[:, 0] *= 1 + 1e-12  # a frame of digital silence would be singular
        matrix = correlation[:, np.abs(lags[:, None] - lags)]
        matrices.append(matrix)
        taps = np.linalg.solve(matrix[:, 1:, 1:], -matrix[:, 1:, :1])[..., 0]
        predictors.append(np.pad(taps, ((0, 0), (1, 0)), constant_values=1))
    clean_error, other_error = (
        np.einsum("fi,fij,fj->f", predictor, matrices[0], predictor) for predictor in predictors
    )
    ratios: Array = np.log(np.maximum(other_error / clean_error, 1))
    return ratios


def _slope_distances(clean: Array, other: Array) -> Array:
    """Return Klatt's weighted spectral slope distance for each frame of two power spectrograms."""
    bin_hertz = SPEECH_RATE / FFT
    centres = np.floor((50 + np.cumsum(BANDWIDTHS) - BANDWIDTHS) / bin_hertz)
    distances = (np.arange(FFT // 2)[:, None] - centres) / (BANDWIDTHS / bin_hertz)
    filters = np.exp(-11 * distances**2) * BANDWIDTHS[0] / BANDWIDTHS
    filters[filters <= np.exp(-30 / (2 * 2.303))] = 0
    levels = [10 * np.log10(np.maximum(power[:, :-1] @ filters, 1e-10)) for power in (clean, other)]
    weights = (_slope_weights(levels[0]) + _slope_weights(levels[1])) / 2
    errors = (np.diff(levels[0]) - np.diff(levels[1])) ** 2
    means: Array = np.average(errors, axis=1, weights=weights)
    return means


def _slope_weights(levels: Array) -> Array:
    """Return the weight of each band's slope, from the levels [frames, bands] in dB.

    A band counts for more near the frame's highest level, and near its nearest peak.
    """
    rising = np.diff(levels) > 0
    bands = np.arange(rising.shape[1])
    # Uphill, the published measure takes the band just before the peak; its scores depend on it.
    ahead = np.minimum.accumulate(np.where(rising, len(bands), bands)[:, ::-1], axis=1)[:, ::-1] - 1
    behind = np.maximum.accumulate(np.where(rising, bands, -1), axis=1) + 1
    peaks = np.take_along_axis(levels, np.where(rising, ahead, behind), axis=1)
    level = levels[:, :-1]  # of each band that has a slope
    weights: Array = 20 / (20 + levels.max(1, keepdims=True) - level) / (1 + peaks - level)
    return weights
