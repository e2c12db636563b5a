"""Makes speech sound as it would over a worse channel, by changing its mel power spectra."""

import torch
from torch import Tensor

SNR_DB = (5.0, 35.0)
NOISE_SLOPE = (-2.0, 0.0)  # its power goes with this power of the frequency: brown to white
LOWEST_HZ, HIGHEST_HZ = (0.0, 400.0), (3200.0, 4200.0)  # the edges of a telephone's band
GAIN_DB = (-25.0, 10.0)


def uniform(like: Tensor, low: float, high: float) -> Tensor:
    """One random number for each example, as [batch, 1, 1]."""
    return low + (high - low) * torch.rand(len(like), 1, 1, device=like.device)


def through_channel(power: Tensor, hertz: Tensor, *, noisy: float, narrow: float) -> Tensor:
    """`power` [batch, bands, frames] at another level, with `hertz` [bands] its bands' centres.

    A share `noisy` of the examples gets noise, and a share `narrow` a telephone's bandwidth.
    """
    hertz = hertz[:, None]
    colour = (hertz + 200) ** uniform(power, *NOISE_SLOPE)
    level = power.mean((1, 2), keepdim=True) * 10 ** (-uniform(power, *SNR_DB) / 10)
    noise = colour / colour.mean(1, keepdim=True) * level * (uniform(power, 0, 1) < noisy)
    power = power + noise * 3 * torch.rand_like(power).square()
    passed = ((hertz - uniform(power, *LOWEST_HZ)) / 30).sigmoid()
    passed *= ((uniform(power, *HIGHEST_HZ) - hertz) / 50).sigmoid()
    gain = 10 ** (uniform(power, *GAIN_DB) / 10)
    return power * (gain * passed.where(uniform(power, 0, 1) < narrow, 1))
