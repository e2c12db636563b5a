"""What the networks that learn from scratch share: their log-mel input, and pooling over time."""

import torch
from torch import Tensor
from torch.nn import functional

from speechmill.networks.channel import through_channel, uniform

WARP = 0.15  # the most that the frequency axis is scaled by, as a share
STRETCH = 0.15  # the most that the time axis is scaled by, as a share
# Both also waver at random within an example.
WAVER = 0.04  # the usual change of the warp
WAVER_FRAMES = 4  # the usual shift in time
WAVER_EVERY = 25  # frames between the random values that are interpolated
BAND_MASK, FRAME_MASK = 0.1, 0.05  # the largest shares of the bands and frames that are blanked out
OTHER_SPEECH = 0.5  # the most of another example that is mixed in; the label stays as it was
SHORT_SHARE = 0.1  # of the examples, which are cut short and repeated
SHORTEST = 0.3  # the least share of such an example that is kept


def log_bands(power: Tensor, hertz: Tensor, *, training: bool, level: bool = False) -> Tensor:
    """Return normalised log-mel features for mel power, both [batch, bands, frames].

    `hertz` has the bands' centres. In training, the speech is made to sound as if it came over
    another channel and in another voice. With `level`, each band is divided by its own deviation,
    so that all vary about as much, whatever noise has buried of them.
    """
    if training:
        power = through_channel(power, hertz, noisy=0.45, narrow=0.35)
    # A floor under the loudest sound and the removal of each band's mean hide the room and
    # the microphone, which would otherwise be easier to learn than the language.
    features = torch.log(power + 1e-4 * power.mean((1, 2), keepdim=True) + 1e-12)
    features = features - features.mean(2, keepdim=True)
    if level:
        deviation = features.square().mean(2, keepdim=True).sqrt()
        features = features / (deviation + 0.5)
    else:
        features = features / 3
    return _augmented(features) if training else features


def mean_and_deviation(hidden: Tensor) -> Tensor:
    """Pool [batch, channels, 1, frames] over time, into [batch, 2 * channels].

    This is statistics pooling: each channel's mean, and then each one's standard deviation.
    """
    frames = hidden.squeeze(2).transpose(1, 2).float()
    mean = frames.mean(1)
    variance = (frames - mean[:, None]).square().mean(1)
    return torch.cat([mean, (variance + 1e-5).sqrt()], 1)


def _augmented(features: Tensor) -> Tensor:
    """Return the same words in another voice and tempo, with some bands and frames blanked out."""
    _, bands, frames = features.shape
    features = features + features.roll(1, 0) * uniform(features, 0, OTHER_SPEECH)
    # Both axes run from -1 to 1, as `grid_sample` takes them.
    band = torch.linspace(-1, 1, bands, device=features.device)[:, None]
    frame = torch.linspace(-1, 1, frames, device=features.device)
    warped = _warped(features, band, frame)
    for axis, widest in ((band, BAND_MASK), (frame, FRAME_MASK)):
        from_centre = (axis - uniform(features, -1, 1)).abs()
        outside_mask = from_centre > uniform(features, 0, widest)
        warped *= outside_mask
    return warped


def _warped(features: Tensor, band: Tensor, frame: Tensor) -> Tensor:
    """Resample each example at random in time and frequency. `band` and `frame` are the axes."""
    count, _, frames = features.shape
    knots = torch.randn(count, 2, max(2, frames // WAVER_EVERY), device=features.device)
    time_waver, band_waver = functional.interpolate(knots, frames, mode="linear").split(1, 1)

    # Short speech reaches a network repeated to the length of a clip, so some examples are too.
    # A period is a share of the example's length, and one of 2 repeats nothing.
    short_period = uniform(features, SHORTEST, 1)
    is_short = uniform(features, 0, 1) < SHORT_SHARE
    period = short_period.where(is_short, 2)
    times = (frame + 1) % (2 * period) - 1
    times = times * uniform(features, 1 - STRETCH, 1 + STRETCH)
    times = times + time_waver * (2 * WAVER_FRAMES / frames)

    warp = uniform(features, 1 - WARP, 1 + WARP) + WAVER * band_waver
    frequencies = (band + 1) * warp - 1

    grid = torch.stack(torch.broadcast_tensors(times, frequencies), -1)
    warped = functional.grid_sample(
        features[:, None], grid, padding_mode="reflection", align_corners=True
    )
    return warped[:, 0]
