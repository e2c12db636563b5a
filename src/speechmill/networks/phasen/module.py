"""PHASEN (Yin et al., 2020): an amplitude stream and a phase stream that inform each other.

Feature maps are [batch, channels, time, frequency]. Spectra are [batch, 2, time, BINS], real
and imaginary.
"""

from typing import Any

import torch
from torch import Tensor, nn

FFT, WINDOW, HOP, BINS = 512, 400, 160, 257
COMPRESSION = 0.3  # the power that magnitudes are raised to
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
    """Return the spectra [batch, 2, time, BINS] of waves [batch, samples]."""
    window = torch.hann_window(WINDOW, device=waves.device)
    bins = torch.stft(waves, FFT, HOP, WINDOW, window, pad_mode="constant", return_complex=True)
    return torch.view_as_real(bins).permute(0, 3, 2, 1)


def istft(spectra: Tensor, length: int) -> Tensor:
    """Return the waves [batch, length] that have those spectra."""
    window = torch.hann_window(WINDOW, device=spectra.device)
    bins = torch.complex(spectra[:, 0], spectra[:, 1]).transpose(1, 2)
    return torch.istft(bins, FFT, HOP, WINDOW, window, length=length)


def magnitude(spectra: Tensor) -> Tensor:
    """Return the magnitudes [batch, 1, time, BINS] of spectra. None is quite zero."""
    return (spectra[:, :1].square() + spectra[:, 1:].square() + EPSILON).sqrt()


def level(waves: Tensor) -> Tensor:
    """Return what to divide each wave by, as [batch, 1], so that the network meets one loudness."""
    return 10 * waves.square().mean(1, keepdim=True).sqrt() + 1e-5


def compressed_loss(estimate: Tensor, target: Tensor, *, lost_speech: float = 0) -> Tensor:
    """Return the mean of the squared errors of compressed magnitudes and compressed spectra.

    `lost_speech` weights one more term, for the magnitudes that come out too small.
    """
    estimate_magnitude = magnitude(estimate)
    target_magnitude = magnitude(target)
    estimate_compressed = estimate_magnitude**COMPRESSION
    target_compressed = target_magnitude**COMPRESSION
    # A compressed spectrum has the compressed magnitudes, and the phases as they were.
    estimate_spectrum = estimate * (estimate_compressed / estimate_magnitude)
    target_spectrum = target * (target_compressed / target_magnitude)
    complex_error = estimate_spectrum - target_spectrum
    missing = target_compressed - estimate_compressed
    published = (missing.square().mean() + complex_error.square().mean()) / 2
    return published + lost_speech * missing.relu().square().mean()


def convolution(inputs: int, outputs: int, time: int = 1, frequency: int = 1) -> nn.Conv2d:
    """Return a convolution with a kernel of `time` by `frequency`, padded to keep the size."""
    return nn.Conv2d(inputs, outputs, (time, frequency), padding=(time // 2, frequency // 2))


def activated(inputs: int, outputs: int, time: int = 1, frequency: int = 1) -> nn.Sequential:
    """Return a `convolution` that is followed by a batch norm and a ReLU."""
    layer = convolution(inputs, outputs, time, frequency)
    layer.bias = None  # the batch norm would cancel it
    return nn.Sequential(layer, nn.BatchNorm2d(outputs), nn.ReLU(inplace=True))


class FrequencyTransformation(nn.Module):
    """The paper's frequency transformation block.

    It lets each bin see all others, and so the harmonics of its own voice.
    """

    def __init__(self, channels: int, attention: int) -> None:
        super().__init__()
        self.squeeze = activated(channels, attention)
        self.attend = activated(attention * BINS, BINS, time=9)
        self.across = nn.Parameter(torch.empty(BINS, BINS).uniform_(-(BINS**-0.5), BINS**-0.5))
        self.merge = activated(2 * channels, channels)

    def forward(self, x: Tensor) -> Tensor:
        frames = self.squeeze(x).permute(0, 2, 3, 1).flatten(2)  # [batch, time, BINS * attention]
        attention = self.attend(frames[:, :, None].permute(0, 3, 1, 2))  # [batch, BINS, time, 1]
        attention = attention.transpose(1, 2)  # [batch, time, BINS, 1]
        weighted = x.permute(0, 2, 3, 1) * attention  # [batch, time, BINS, channels]
        mixed = (weighted.transpose(2, 3).contiguous() @ self.across).permute(0, 2, 1, 3)
        mixed = mixed.contiguous(memory_format=torch.channels_last)  # [batch, channels, time, BINS]
        merged: Tensor = self.merge(torch.cat([mixed, x], 1))
        return merged


class TwoStreamBlock(nn.Module):
    """The layers of an amplitude stream and a phase stream, after which each gates the other."""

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
        amplitude = self.amplitude(amplitude)
        phase = self.phase(phase)
        gated_amplitude = amplitude * self.from_phase(phase).tanh()
        gated_phase = phase * self.from_amplitude(amplitude).tanh()
        return gated_amplitude, gated_phase


class SpectralEnhancer(nn.Module):
    """A network that estimates clean spectra from noisy ones."""

    def enhance(self, waves: Tensor) -> Tensor:
        """Return enhanced waves [batch, time], as long and as loud as the noisy ones."""
        scale = level(waves)
        clean = self(stft(waves / scale))
        return istft(clean, waves.shape[1]) * scale


class Phasen(SpectralEnhancer):
    """The whole network, which predicts a mask for a spectrum's magnitudes, and a new phase.

    `amplitude` and `phase` are the channels of the two streams, and `attention` those of the
    frequency transformations' attention. The amplitude stream is cut to `squeezed` channels for
    an LSTM of `hidden` units.

    `shortcuts` hands a small network what the published one has the time to learn: the
    magnitude as an input, and the noisy phase as its first guess.
    """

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
        """Estimate the clean spectra in noisy ones, of waves that were divided by their `level`."""
        noisy = noisy.contiguous(memory_format=torch.channels_last)
        noisy_magnitude = magnitude(noisy)
        noisy_phase = noisy / noisy_magnitude  # as complex numbers of length 1
        if self.shortcuts:
            features = torch.cat([noisy_magnitude**COMPRESSION, noisy_magnitude.log() / 4], 1)
        else:
            features = noisy
        amplitude = self.amplitude(features)
        phase = self.phase(noisy_phase)
        for block in self.blocks:
            amplitude, phase = block(amplitude, phase)
        frames = self.squeeze(amplitude).permute(0, 2, 3, 1).flatten(2)  # [batch, time, features]
        frames, _ = self.recurrent(frames)
        mask = self.mask(frames).float().sigmoid()[:, None]
        direction = self.direction(phase).float()  # the clean phase, not yet of length 1
        if self.shortcuts:
            direction = noisy_phase + direction / 10
        clean: Tensor = noisy_magnitude * mask * direction / magnitude(direction)
        return clean
