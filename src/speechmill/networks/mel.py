"""Mel power spectra: of 16 kHz speech, in 25 ms frames 10 ms apart, or from a picture's rows."""

import math

import torch
from torch import Tensor, nn

from speechmill.audio.samples import FULL_SCALE
from speechmill.config.sampling import PICTURE_RATE, SPEECH_RATE
from speechmill.spectrogram import picture

FFT, HOP = 400, 160


class MelFilters(nn.Module):
    """They are saved with the weights, so a trained model needs no librosa."""

    filters: Tensor

    def __init__(self, bands: int, rate: int, fft: int, low: float, high: float) -> None:
        super().__init__()
        self.bin_hertz = rate / fft
        self.register_buffer("filters", torch.empty(bands, int(high / self.bin_hertz) + 1))
        if not self.filters.is_meta:
            from librosa.filters import mel

            filters = mel(sr=rate, n_fft=fft, n_mels=bands, fmin=low, fmax=high)
            self.filters.copy_(torch.from_numpy(filters[:, : self.filters.shape[1]]))

    @property
    def hertz(self) -> Tensor:
        """The centre of each band."""
        bins = torch.arange(self.filters.shape[1], device=self.filters.device)
        return (self.filters * bins).sum(1) / self.filters.sum(1) * self.bin_hertz


class MelPower(MelFilters):
    def __init__(self, bands: int) -> None:
        super().__init__(bands, SPEECH_RATE, FFT, 0, SPEECH_RATE / 2)

    def forward(self, samples: Tensor) -> Tensor:
        """[batch, bands, frames] for 16-bit samples [batch, time]."""
        with torch.autocast(samples.device.type, enabled=False):
            window = torch.hann_window(FFT, device=samples.device)
            bins = torch.stft(samples / FULL_SCALE, FFT, HOP, window=window, return_complex=True)
            return self.filters @ (bins.real.square() + bins.imag.square())[..., :-1]


class PictureMelPower(MelFilters):
    """Stops short of 8 kHz, above which most corpora hold nothing but their codec's habits."""

    def __init__(self, bands: int) -> None:
        super().__init__(bands, PICTURE_RATE, picture.FFT, 60, 7800)

    def forward(self, pixels: Tensor) -> Tensor:
        """[batch, bands, width] for grey levels [batch, ROWS, width], which are decibels."""
        with torch.autocast(pixels.device.type, enabled=False):
            decibels = pixels[:, : self.filters.shape[1]].float()
            power = decibels.mul_(math.log(10) / 10).exp_()
            return self.filters @ power * (picture.BLACK / FULL_SCALE) ** 2
