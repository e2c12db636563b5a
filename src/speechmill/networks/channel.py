"""Makes speech sound as it would over a worse channel, by changing its mel power spectra."""

import torch
from torch import Tensor

# Each is a range, from which every example draws a value.
SNR_DB = (5.0, 35.0)
NOISE_SLOPE = (-2.0, 0.0)  # the exponent of frequency in the noise's power: brown to white
LOWEST_HZ, HIGHEST_HZ = (0.0, 400.0), (3200.0, 4200.0)  # the edges of a telephone's band
GAIN_DB = (-25.0, 10.0)


def uniform(like: Tensor, low: float, high: float) -> Tensor:
    """Draw one uniform random number for each example of the batch `like`, as [batch, 1, 1]."""
    return low + (high - low) * torch.rand(len(like), 1, 1, device=like.device)


def through_channel(power: Tensor, hertz: Tensor, *, noisy: float, narrow: float) -> Tensor:
    """Return mel `power` [batch, bands, frames] as it would be over a random channel.

    Every example gets another level. A share `noisy` of them gets noise, and a share `narrow` a
    telephone's bandwidth. `hertz` [bands] has the bands' centres.
    """
    hertz = hertz[:, None]
    colour = (hertz + 200) ** uniform(power, *NOISE_SLOPE)
    noise_level = power.mean((1, 2), keepdim=True) * 10 ** (-uniform(power, *SNR_DB) / 10)
    noisy_mask = uniform(power, 0, 1) < noisy
    noise = colour / colour.mean(1, keepdim=True) * noise_level * noisy_mask
    # The noise flickers: three times the square of a uniform number has a mean of 1.
    power = power + noise * 3 * torch.rand_like(power).square()

    passband = ((hertz - uniform(power, *LOWEST_HZ)) / 30).sigmoid()
    passband *= ((uniform(power, *HIGHEST_HZ) - hertz) / 50).sigmoid()
    gain = 10 ** (uniform(power, *GAIN_DB) / 10)
    is_narrow = uniform(power, 0, 1) < narrow
    return power * (gain * passband.where(is_narrow, 1))
