"""What the networks that learn from scratch share: their log-mel input, and pooling over time."""

import torch
from torch import Tensor
from torch.nn import functional

from speechmill.networks.channel import through_channel, uniform

WARP, STRETCH = 0.15, 0.15
WAVER, WAVER_FRAMES, WAVER_EVERY = 0.04, 4, 25  # how much both vary within an example, and how fast
BAND_MASK, FRAME_MASK = 0.1, 0.05
OTHER_SPEECH = 0.5  # the most of another example that is added, which keeps its label
SHORT_SHARE, SHORTEST = 0.1, 0.3  # of the examples; of an example's length


def log_bands(power: Tensor, hertz: Tensor, *, training: bool, level: bool = False) -> Tensor:
    """[batch, bands, frames]. In training, over another channel and in another voice.

    With `level`, every band varies about as much, whatever noise has buried of it.
    """
    if training:
        power = through_channel(power, hertz, noisy=0.45, narrow=0.35)
    # A floor under the loudest sound and the removal of each band's mean hide the room and
    # the microphone, which would otherwise be easier to learn than the language.
    features = torch.log(power + 1e-4 * power.mean((1, 2), keepdim=True) + 1e-12)
    features = features - features.mean(2, keepdim=True)
    features = features / (features.square().mean(2, keepdim=True).sqrt() + 0.5 if level else 3)
    return _augmented(features) if training else features


def mean_and_deviation(hidden: Tensor) -> Tensor:
    """[batch, 2 * channels] for [batch, channels, 1, frames]."""
    frames = hidden.squeeze(2).transpose(1, 2).float()
    mean = frames.mean(1)
    return torch.cat([mean, ((frames - mean[:, None]).square().mean(1) + 1e-5).sqrt()], 1)


def _augmented(features: Tensor) -> Tensor:
    """The same words in another voice and tempo, with bands and moments blanked out."""
    count, bands, frames = features.shape
    features = features + features.roll(1, 0) * uniform(features, 0, OTHER_SPEECH)
    band = torch.linspace(-1, 1, bands, device=features.device)[:, None]
    frame = torch.linspace(-1, 1, frames, device=features.device)
    knots = torch.randn(count, 2, max(2, frames // WAVER_EVERY), device=features.device)
    early, higher = functional.interpolate(knots, frames, mode="linear").split(1, 1)
    # Short speech reaches a network repeated to the length of a clip.
    period = uniform(features, SHORTEST, 1).where(uniform(features, 0, 1) < SHORT_SHARE, 2)
    times = ((frame + 1) % (2 * period) - 1) * uniform(features, 1 - STRETCH, 1 + STRETCH)
    places = torch.broadcast_tensors(
        times + early * (2 * WAVER_FRAMES / frames),
        (band + 1) * (uniform(features, 1 - WARP, 1 + WARP) + WAVER * higher) - 1,
    )
    moved = functional.grid_sample(
        features[:, None], torch.stack(places, -1), padding_mode="reflection", align_corners=True
    )[:, 0]
    for axis, widest in ((band, BAND_MASK), (frame, FRAME_MASK)):
        moved *= (axis - uniform(features, -1, 1)).abs() > uniform(features, 0, widest)
    return moved
