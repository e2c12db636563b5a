"""Segmental SNR, and Hu and Loizou's (2008) predictions of listeners' ratings, at 16 kHz."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from speechmill.config.sampling import SPEECH_RATE

Array = NDArray[np.float64]
FRAME, HOP, FFT, ORDER = 480, 120, 1024, 16
KEPT = 0.95  # the worst frames are left out of LLR and WSS
TINY = np.finfo(float).eps

# Klatt's 25 critical bands, in Hz. Each starts one bandwidth above the last, from 50 Hz.
BANDWIDTHS = np.array(
    [70.0] * 7
    + [77.3724, 86.0056, 95.3398, 105.411, 116.256, 127.914, 140.423, 153.823, 168.154]
    + [183.457, 199.776, 217.153, 235.631, 255.255, 276.072, 298.126, 321.465, 346.136]
)


def composite(clean: Array, other: Array, pesq: float | None) -> dict[str, float | None]:
    """`ssnr`, and `csig`, `cbak` and `covl`, which need the wide-band PESQ."""
    if len(clean) < FRAME + HOP:
        return dict.fromkeys(["ssnr", "csig", "cbak", "covl"])
    frames = _frames(clean), _frames(other)
    ratios = _energy(frames[0]) / (_energy(frames[0] - frames[1]) + TINY)
    ssnr = float(np.clip(10 * np.log10(ratios + TINY), -10, 35).mean())
    if pesq is None:
        return {"ssnr": ssnr, **dict.fromkeys(["csig", "cbak", "covl"])}
    powers = [np.abs(np.fft.rfft(each, FFT)) ** 2 for each in frames]
    llr, wss = _trimmed(_log_likelihood_ratios(*powers)), _trimmed(_slope_distances(*powers))
    ratings = {
        "csig": 3.093 - 1.029 * llr + 0.603 * pesq - 0.009 * wss,
        "cbak": 1.634 + 0.478 * pesq - 0.007 * wss + 0.063 * ssnr,
        "covl": 1.594 + 0.805 * pesq - 0.512 * llr - 0.007 * wss,
    }
    return {"ssnr": ssnr, **{name: min(5.0, max(1.0, value)) for name, value in ratings.items()}}


def _frames(wave: Array) -> Array:
    return sliding_window_view(wave + TINY, FRAME)[::HOP][:-1] * np.hanning(FRAME + 2)[1:-1]


def _energy(frames: Array) -> Array:
    energy: Array = np.einsum("ij,ij->i", frames, frames)
    return energy


def _trimmed(values: Array) -> float:
    return float(np.sort(values)[: max(1, round(KEPT * len(values)))].mean())


def _log_likelihood_ratios(clean: Array, other: Array) -> Array:
    """How much worse the other frame's linear predictor fits the clean frame than its own does."""
    lags = np.arange(ORDER + 1)
    cosines = np.cos(2 * np.pi * np.outer(np.arange(FFT // 2 + 1), lags) / FFT)
    cosines[1:-1] *= 2
    matrices, predictors = [], []
    for power in (clean, other):
        correlation = power @ cosines
        correlation[:, 0] *= 1 + 1e-12  # a frame of digital silence would be singular
        matrices.append(matrix := correlation[:, np.abs(lags[:, None] - lags)])
        taps = np.linalg.solve(matrix[:, 1:, 1:], -matrix[:, 1:, :1])[..., 0]
        predictors.append(np.pad(taps, ((0, 0), (1, 0)), constant_values=1))
    own, others = (np.einsum("fi,fij,fj->f", a, matrices[0], a) for a in predictors)
    ratios: Array = np.log(np.maximum(others / own, 1))
    return ratios


def _slope_distances(clean: Array, other: Array) -> Array:
    """Klatt's weighted spectral slope."""
    hertz = SPEECH_RATE / FFT
    centres = np.floor((50 + np.cumsum(BANDWIDTHS) - BANDWIDTHS) / hertz)
    distances = (np.arange(FFT // 2)[:, None] - centres) / (BANDWIDTHS / hertz)
    filters = np.exp(-11 * distances**2) * BANDWIDTHS[0] / BANDWIDTHS
    filters[filters <= np.exp(-30 / (2 * 2.303))] = 0
    levels = [10 * np.log10(np.maximum(p[:, :-1] @ filters, 1e-10)) for p in (clean, other)]
    weights = (_slope_weights(levels[0]) + _slope_weights(levels[1])) / 2
    errors = (np.diff(levels[0]) - np.diff(levels[1])) ** 2
    means: Array = np.average(errors, axis=1, weights=weights)
    return means


def _slope_weights(levels: Array) -> Array:
    """Bands count for more near the frame's highest level and near their own peak."""
    rising = np.diff(levels) > 0
    bands = np.arange(rising.shape[1])
    # Uphill, the published measure takes the band just before the peak; its scores depend on it.
    ahead = np.minimum.accumulate(np.where(rising, len(bands), bands)[:, ::-1], axis=1)[:, ::-1] - 1
    behind = np.maximum.accumulate(np.where(rising, bands, -1), axis=1) + 1
    peaks = np.take_along_axis(levels, np.where(rising, ahead, behind), axis=1)
    own = levels[:, :-1]
    weights: Array = 20 / (20 + levels.max(1, keepdims=True) - own) / (1 + peaks - own)
    return weights
