"""Mel power spectra: of 16 kHz speech, in 25 ms frames 10 ms apart, or from a picture's rows."""

import math

import torch
from torch import Tensor, nn

from speechmill.audio.samples import FULL_SCALE
from speechmill.config.sampling import PICTURE_RATE, SPEECH_RATE
from speechmill.spectrogram import picture

FFT, HOP = 400, 160


class MelFilters(nn.Module):
    """A bank of mel filters between `low` and `high` hertz.

    The filters are saved with the weights, so a trained model needs no librosa.
    """

    filters: Tensor

    def __init__(self, bands: int, rate: int, fft: int, low: float, high: float) -> None:
        super().__init__()
        self.bin_hertz = rate / fft
        bins = int(high / self.bin_hertz) + 1
        self.register_buffer("filters", torch.empty(bands, bins))
        if not self.filters.is_meta:  # on the meta device, saved filters are about to be loaded
            from librosa.filters import mel

            filters = mel(sr=rate, n_fft=fft, n_mels=bands, fmin=low, fmax=high)
            self.filters.copy_(torch.from_numpy(filters[:, :bins]))

    @property
    def hertz(self) -> Tensor:
        """The centre frequency of each band."""
        bins = torch.arange(self.filters.shape[1], device=self.filters.device)
        return (self.filters * bins).sum(1) / self.filters.sum(1) * self.bin_hertz


class MelPower(MelFilters):
    """A layer that turns 16 kHz speech into mel power spectra."""

    def __init__(self, bands: int) -> None:
        super().__init__(bands, SPEECH_RATE, FFT, 0, SPEECH_RATE / 2)

    def forward(self, samples: Tensor) -> Tensor:
        """Return the power [batch, bands, frames] of 16-bit samples [batch, time]."""
        with torch.autocast(samples.device.type, enabled=False):
            window = torch.hann_window(FFT, device=samples.device)
            bins = torch.stft(samples / FULL_SCALE, FFT, HOP, window=window, return_complex=True)
            power = bins.real.square() + bins.imag.square()
            return self.filters @ power[..., :-1]  # Whisper leaves out the last frame


class PictureMelPower(MelFilters):
    """A layer that turns spectrogram pictures into mel power spectra.

    It stops short of 8 kHz, above which most corpora hold nothing but their codec's habits.
    """

    def __init__(self, bands: int) -> None:
        super().__init__(bands, PICTURE_RATE, picture.FFT, 60, 7800)

    def forward(self, pixels: Tensor) -> Tensor:
        """Return the power [batch, bands, width] for grey levels [batch, ROWS, width].

        A grey level is a number of decibels.
        """
        with torch.autocast(pixels.device.type, enabled=False):
            decibels = pixels[:, : self.filters.shape[1]].float()
            power = decibels.mul_(math.log(10) / 10).exp_()
            return self.filters @ power * (picture.BLACK / FULL_SCALE) ** 2
