"""PHASEN (Yin et al., 2020): an amplitude stream and a phase stream that inform each other.

Feature maps are [batch, channels, time, frequency]. Spectra are [batch, 2, time, BINS], real
and imaginary.
"""

from typing import Any

import torch
from torch import Tensor, nn

FFT, WINDOW, HOP, BINS = 512, 400, 160, 257
COMPRESSION = 0.3
EPSILON = 1e-8  # keeps roots, and their gradients, finite on digital silence

PRESETS: dict[str, dict[str, Any]] = {
    "published": dict(
        amplitude=96, phase=48, blocks=3, attention=5, squeezed=8, hidden=600, shortcuts=False
    ),
    "small": dict(
        amplitude=16, phase=8, blocks=1, attention=1, squeezed=2, hidden=192, shortcuts=True
    ),
}


def stft(waves: Tensor) -> Tensor:
    window = torch.hann_window(WINDOW, device=waves.device)
    bins = torch.stft(waves, FFT, HOP, WINDOW, window, pad_mode="constant", return_complex=True)
    return torch.view_as_real(bins).permute(0, 3, 2, 1)


def istft(spectra: Tensor, length: int) -> Tensor:
    window = torch.hann_window(WINDOW, device=spectra.device)
    bins = torch.complex(spectra[:, 0], spectra[:, 1]).transpose(1, 2)
    return torch.istft(bins, FFT, HOP, WINDOW, window, length=length)


def magnitude(spectra: Tensor) -> Tensor:
    return (spectra[:, :1].square() + spectra[:, 1:].square() + EPSILON).sqrt()


def level(waves: Tensor) -> Tensor:
    """What to divide each wave by, so that the network meets one loudness."""
    return 10 * waves.square().mean(1, keepdim=True).sqrt() + 1e-5


def compressed_loss(estimate: Tensor, target: Tensor, *, lost_speech: float = 0) -> Tensor:
    """The mean of the squared errors of compressed magnitudes and compressed complex values.

    `lost_speech` weights one more term, for the magnitudes that come out too small.
    """
    sizes = magnitude(estimate), magnitude(target)
    small = sizes[0] ** COMPRESSION, sizes[1] ** COMPRESSION
    complex_error = estimate * (small[0] / sizes[0]) - target * (small[1] / sizes[1])
    missing = small[1] - small[0]
    published = (missing.square().mean() + complex_error.square().mean()) / 2
    return published + lost_speech * missing.relu().square().mean()


def convolution(inputs: int, outputs: int, time: int = 1, frequency: int = 1) -> nn.Conv2d:
    return nn.Conv2d(inputs, outputs, (time, frequency), padding=(time // 2, frequency // 2))


def activated(inputs: int, outputs: int, time: int = 1, frequency: int = 1) -> nn.Sequential:
    layer = convolution(inputs, outputs, time, frequency)
    layer.bias = None  # the batch norm would cancel it
    return nn.Sequential(layer, nn.BatchNorm2d(outputs), nn.ReLU(inplace=True))


class FrequencyTransformation(nn.Module):
    """Lets each bin see all others, and so the harmonics of its own voice."""

    def __init__(self, channels: int, attention: int) -> None:
        super().__init__()
        self.squeeze = activated(channels, attention)
        self.attend = activated(attention * BINS, BINS, time=9)
        self.across = nn.Parameter(torch.empty(BINS, BINS).uniform_(-(BINS**-0.5), BINS**-0.5))
        self.merge = activated(2 * channels, channels)

    def forward(self, x: Tensor) -> Tensor:
        frames = self.squeeze(x).permute(0, 2, 3, 1).flatten(2)  # [batch, time, BINS * attention]
        attention = self.attend(frames[:, :, None].permute(0, 3, 1, 2))  # [batch, BINS, time, 1]
        weighted = x.permute(0, 2, 3, 1) * attention.transpose(
            1, 2
        )  # [batch, time, BINS, channels]
        mixed = (weighted.transpose(2, 3).contiguous() @ self.across).permute(0, 2, 1, 3)
        merged: Tensor = self.merge(
            torch.cat([mixed.contiguous(memory_format=torch.channels_last), x], 1)
        )
        return merged


class TwoStreamBlock(nn.Module):
    def __init__(self, amplitude: int, phase: int, attention: int) -> None:
        super().__init__()
        self.amplitude = nn.Sequential(
            FrequencyTransformation(amplitude, attention),
            activated(amplitude, amplitude, 5, 5),
            activated(amplitude, amplitude, 25, 1),
            activated(amplitude, amplitude, 5, 5),
            FrequencyTransformation(amplitude, attention),
        )
        self.phase = nn.Sequential(
            nn.GroupNorm(1, phase),  # one group is the global layer norm
            convolution(phase, phase, 5, 3),
            nn.GroupNorm(1, phase),
            convolution(phase, phase, 25, 1),
        )
        self.from_phase = convolution(phase, amplitude)
        self.from_amplitude = convolution(amplitude, phase)

    def forward(self, amplitude: Tensor, phase: Tensor) -> tuple[Tensor, Tensor]:
        amplitude, phase = self.amplitude(amplitude), self.phase(phase)
        return amplitude * self.from_phase(phase).tanh(), phase * self.from_amplitude(
            amplitude
        ).tanh()


class Phasen(nn.Module):
    """`shortcuts` hands a small network what the published one has the time to learn: the
    magnitude as an input, and the noisy phase as its first guess."""

    def __init__(
        self,
        *,
        amplitude: int,
        phase: int,
        blocks: int,
        attention: int,
        squeezed: int,
        hidden: int,
        shortcuts: bool,
    ) -> None:
        super().__init__()
        self.arguments = dict(amplitude=amplitude, phase=phase, blocks=blocks, attention=attention)
        self.arguments |= dict(squeezed=squeezed, hidden=hidden, shortcuts=shortcuts)
        self.shortcuts = shortcuts
        self.amplitude = nn.Sequential(
            activated(2, amplitude, 1, 7), activated(amplitude, amplitude, 7, 1)
        )
        self.phase = nn.Sequential(convolution(2, phase, 5, 3), convolution(phase, phase, 25, 1))
        self.blocks = nn.ModuleList(
            TwoStreamBlock(amplitude, phase, attention) for _ in range(blocks)
        )
        self.squeeze = convolution(amplitude, squeezed)
        self.recurrent = nn.LSTM(squeezed * BINS, hidden, batch_first=True, bidirectional=True)
        self.mask = nn.Sequential(
            nn.Linear(2 * hidden, hidden),
            nn.ReLU(),
            nn.Linear(hidden, hidden),
            nn.ReLU(),
            nn.Linear(hidden, BINS),
        )
        self.direction = convolution(phase, 2)

    def forward(self, noisy: Tensor) -> Tensor:
        """The clean spectrum that a noisy one holds, for waves divided by their `level`."""
        noisy = noisy.contiguous(memory_format=torch.channels_last)
        size = magnitude(noisy)
        unit = noisy / size
        features = torch.cat([size**COMPRESSION, size.log() / 4], 1) if self.shortcuts else noisy
        amplitude, phase = self.amplitude(features), self.phase(unit)
        for block in self.blocks:
            amplitude, phase = block(amplitude, phase)
        frames = self.squeeze(amplitude).permute(0, 2, 3, 1).flatten(2)  # [batch, time, features]
        mask = self.mask(self.recurrent(frames)[0]).float().sigmoid()[:, None]
        direction = self.direction(phase).float()
        if self.shortcuts:
            direction = unit + direction / 10
        clean: Tensor = size * mask * direction / magnitude(direction)
        return clean

    def enhance(self, waves: Tensor) -> Tensor:
        """Enhanced waves [batch, time], as long and as loud as the noisy ones."""
        scale = level(waves)
        return istft(self(stft(waves / scale)), waves.shape[1]) * scale
