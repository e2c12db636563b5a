"""Mel power spectra by a matrix product, which onnxruntime does far sooner than its own STFT."""

import math

import torch
from torch import Tensor, nn
from torch.nn import functional

from speechmill.audio.samples import FULL_SCALE
from speechmill.networks.mel import FFT, HOP, MelPower

BINS = FFT // 2 + 1


class MatrixMelPower(nn.Module):
    """A layer that gives what a `MelPower` does. The graph builds its matrix, to spare the file."""

    def __init__(self, original: MelPower) -> None:
        super().__init__()
        self.filters = original.filters
        self.hertz = original.hertz

    def forward(self, samples: Tensor) -> Tensor:
        times = torch.arange(FFT)
        angles = (torch.arange(BINS)[:, None] * times % FFT) * (2 * math.pi / FFT)
        waves = torch.cat([angles.cos(), angles.sin()]) * torch.hann_window(FFT)
        padded = functional.pad(samples[:, None] / FULL_SCALE, (FFT // 2, FFT // 2), mode="reflect")
        real, imaginary = functional.conv1d(padded, waves[:, None], stride=HOP).split(BINS, 1)
        power: Tensor = real.square() + imaginary.square()
        return self.filters @ power[..., :-1]
