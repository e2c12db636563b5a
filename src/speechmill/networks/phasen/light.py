"""PHASEN's last stage alone: an LSTM that masks the magnitudes, and keeps the noisy phase.

Without the convolutions it trains twelve times as fast, which counts for more on a CPU.
"""

import torch
from torch import Tensor, nn

from speechmill.networks.phasen.module import BINS, COMPRESSION, SpectralEnhancer, magnitude

HIDDEN = 192


class Light(SpectralEnhancer):
    """A bidirectional LSTM of `hidden` units, over each frame's magnitudes.

    `preset` changes nothing here. It is saved, to tell this network's files from those of `Phasen`.
    """

    def __init__(self, *, hidden: int = HIDDEN, preset: str = "light") -> None:
        super().__init__()
        self.arguments = dict(hidden=hidden, preset=preset)
        self.squeeze = nn.Linear(2 * BINS, hidden)
        self.recurrent = nn.LSTM(hidden, hidden, batch_first=True, bidirectional=True)
        self.mask = nn.Sequential(
            nn.Linear(2 * hidden, 2 * hidden), nn.ReLU(), nn.Linear(2 * hidden, BINS)
        )

    def forward(self, noisy: Tensor) -> Tensor:
        """Estimate the clean spectra in noisy ones, of waves that were divided by their `level`."""
        magnitudes = magnitude(noisy)[:, 0]  # [batch, time, BINS]
        logs = magnitudes.log() / 4
        above_usual = logs - logs.mean(1, keepdim=True)  # a steady noise is near zero here
        features = torch.cat([magnitudes**COMPRESSION, above_usual], 2)
        frames, _ = self.recurrent(self.squeeze(features))
        clean: Tensor = noisy * self.mask(frames).float().sigmoid()[:, None]
        return clean
