"""Tells speech from tones, noise and music, by how the sound moves over time."""

import math

import torch
from torch import Tensor
from torch.nn import functional

from speechmill.audio.samples import FULL_SCALE

BANDS, LOWEST_HZ, HIGHEST_HZ = 40, 60, 7600
BIN_HZ, FRAMES_A_SECOND = 40, 100  # at every sample rate
LAGS = (1, 2, 4, 8, 16, 32)  # frames
GROUPS = (8, 12, 20)  # of bands: the pitch, the first formants, and the rest

_MELS = torch.linspace(math.log1p(LOWEST_HZ / 700), math.log1p(HIGHEST_HZ / 700), BANDS + 2)
_BINS = torch.arange(0, HIGHEST_HZ, BIN_HZ).div(700).log1p()
FILTERS = (1 - (_BINS - _MELS[1:-1, None]).abs() / (_MELS[1] - _MELS[0])).relu()
HERTZ = 700 * _MELS[1:-1].expm1()


def band_power(samples: Tensor, rate: int) -> Tensor:
    """[batch, BANDS, frames] for 16-bit samples [batch, time], on the CPU."""
    size = rate // BIN_HZ
    frames = (samples / FULL_SCALE).unfold(1, size, rate // FRAMES_A_SECOND)
    bins = torch.fft.rfft(frames * (torch.hann_window(size) * (400 / size)))[..., : len(_BINS)]
    return torch.matmul(FILTERS, (bins.real.square() + bins.imag.square()).transpose(1, 2))


def movement(power: Tensor) -> Tensor:
    """[batch, features] for `band_power`.

    Speech changes its loudness and its spectrum with every syllable, and glides in between.
    """
    loudest = power.mean((1, 2), keepdim=True)
    logs = torch.log(power + 3e-3 * loudest + 1e-12)
    smooth = functional.avg_pool1d(logs, 3, 1)
    detail = smooth - functional.avg_pool2d(smooth[:, None], (5, 1), 1, (2, 0), False, False)[:, 0]
    loudness = torch.stack([own.mean(1) for own in smooth.split(GROUPS, 1)], 1)
    tilt = loudness[:, 1:] - loudness[:, :-1]
    curves = torch.cat([loudness, tilt], 1)
    features = [(curves.var(2) + 1e-4).log()]
    detail = detail - detail.mean(2, keepdim=True)
    for lag in LAGS:
        step = curves[..., lag:] - curves[..., :-lag]
        size = step.square().mean(2) + 1e-4
        features += [size.log(), step.abs().mean(2) / size.sqrt()]
        features += [(step * step.abs()).mean(2) / size]  # a note starts faster than it ends
        change = (detail[..., lag:] - detail[..., :-lag]).square().mean(2)
        features += [(own.mean(1, True) + 1e-4).log() for own in change.split(GROUPS, 1)]
    return torch.cat(features, 1)


def score(weights: Tensor, features: Tensor) -> Tensor:
    """[batch] log-odds of speech."""
    return features.float() @ weights[1:] + weights[0]


def fit_detector(speech: Tensor, others: Tensor, *, decay: float) -> Tensor:
    """The bias and the weights of a logistic regression, for features [examples, features]."""
    both = torch.cat([speech, others]).double()
    mean, deviation = both.mean(0), both.std(0) + 1e-4
    inputs = functional.pad((both - mean) / deviation, (1, 0), value=3.0)
    signs = torch.cat([torch.ones(len(speech)), -torch.ones(len(others))]).double()
    shares = torch.where(signs > 0, 1 / len(speech), 1 / len(others))
    kernel, duals = inputs @ inputs.T / inputs.shape[1], torch.zeros_like(signs)
    for _ in range(12):  # Newton's method, over the examples, since an embedding has more features
        scores = kernel @ duals
        wrong = torch.sigmoid(-signs * scores)
        curvature = shares * wrong * (1 - wrong)
        system = curvature[:, None] * kernel + decay * torch.eye(len(signs))
        duals = torch.linalg.solve(system, curvature * scores + shares * signs * wrong)
    weights = inputs.T @ duals / inputs.shape[1]
    scaled = weights[1:] / deviation
    return torch.cat([3 * weights[:1] - scaled @ mean, scaled]).float()
