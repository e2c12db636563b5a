"""Draws a batch of pictures on the training device, by the definition in `spectrogram.picture`."""

import torch
from torch import Tensor

from speechmill.spectrogram.picture import FFT, HOP, ROWS, SCALED_WINDOW


def draw_batch(samples: Tensor, destinations: Tensor) -> Tensor:
    """Draw a spectrogram of each example, and return grey levels [batch, ROWS, width].

    `samples` [batch, time] start at each view's first column. `destinations` [batch, ROWS] says
    which row each frequency bin goes to in that view's warp.
    """
    with torch.autocast(samples.device.type, enabled=False):
        window = torch.from_numpy(SCALED_WINDOW).to(samples.device, non_blocking=True)
        bins = torch.fft.rfft(samples.unfold(1, FFT, HOP) * window)[..., :ROWS].transpose(1, 2)
        rows = torch.arange(ROWS, device=samples.device)[:, None]
        # The matrix shares each bin between the two rows that are nearest to its destination.
        warp = (1 - (destinations[:, None] - rows).abs()).relu().float()
        power: Tensor = (warp @ bins.real.float()).square_()
        power += (warp @ bins.imag.float()).square_()
        decibels = power.clamp_(min=1).log10_().mul_(10)
        return decibels.clamp_(max=255).to(torch.uint8)
