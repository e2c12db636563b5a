"""Mel power spectra of 16 kHz speech: 25 ms frames, 10 ms apart."""

import torch
from torch import Tensor, nn

from speechmill.audio.samples import FULL_SCALE
from speechmill.sampling import SPEECH_RATE

FFT, HOP = 400, 160


class MelPower(nn.Module):
    """The filters are saved with the weights, so a trained model needs no librosa."""

    filters: Tensor

    def __init__(self, bands: int) -> None:
        super().__init__()
        self.register_buffer("filters", torch.empty(bands, FFT // 2 + 1))
        if not self.filters.is_meta:
            from librosa.filters import mel

            self.filters.copy_(torch.from_numpy(mel(sr=SPEECH_RATE, n_fft=FFT, n_mels=bands)))

    def forward(self, samples: Tensor) -> Tensor:
        """[batch, bands, frames] for 16-bit samples [batch, time]."""
        with torch.autocast(samples.device.type, enabled=False):
            window = torch.hann_window(FFT, device=samples.device)
            bins = torch.stft(samples / FULL_SCALE, FFT, HOP, window=window, return_complex=True)
            return self.filters @ (bins.real.square() + bins.imag.square())[..., :-1]
