"""Draws a batch of pictures on the training device, by the definition in `spectrogram.picture`."""

import torch
from torch import Tensor

from speechmill.spectrogram.picture import FFT, HOP, ROWS, SCALED_WINDOW


def draw_batch(samples: Tensor, destinations: Tensor) -> Tensor:
    """Grey levels [batch, ROWS, width], for samples [batch, time] that start at each view's
    first column and for the `destinations` [batch, ROWS] of each view's warp."""
    with torch.autocast(samples.device.type, enabled=False):
        window = torch.from_numpy(SCALED_WINDOW).to(samples.device, non_blocking=True)
        bins = torch.fft.rfft(samples.unfold(1, FFT, HOP) * window)[..., :ROWS].transpose(1, 2)
        rows = torch.arange(ROWS, device=samples.device)[:, None]
        warp = (1 - (destinations[:, None] - rows).abs()).relu().float()
        power: Tensor = (warp @ bins.real.float()).square_()
        power += (warp @ bins.imag.float()).square_()
        return power.clamp_(min=1).log10_().mul_(10).clamp_(max=255).to(torch.uint8)
