"""Five dilated convolutions over log-mel frames, then their mean and deviation over time."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from speechmill.networks.mel import MelPower

BANDS = 40
LAYERS = [(5, 1, 2), (3, 1, 1), (3, 2, 1), (3, 3, 1), (1, 1, 1)]  # kernel, dilation, stride
WARP, STRETCH = 0.15, 0.15
BAND_MASK, FRAME_MASK = 0.2, 0.15


class Tdnn(nn.Module):
    def __init__(self, *, classes: int, width: int) -> None:
        super().__init__()
        self.arguments = dict(classes=classes, width=width)
        self.mel = MelPower(BANDS)
        self.frames = nn.Sequential()
        for at, (kernel, dilation, stride) in enumerate(LAYERS):
            # Two-dimensional, one row high, to get the channels-last kernels.
            convolution = nn.Conv2d(
                width if at else BANDS,
                width,
                (1, kernel),
                stride=(1, stride),
                dilation=(1, dilation),
            )
            self.frames.extend([convolution, nn.ReLU(inplace=True), nn.BatchNorm2d(width)])
        self.head = nn.Sequential(nn.Dropout(0.2), nn.Linear(2 * width, classes))

    def forward(self, samples: Tensor) -> Tensor:
        """Logits [batch, classes] for 16-bit samples [batch, time] at 16 kHz."""
        power = self.mel(samples)
        # A floor under the loudest sound and the removal of each band's mean hide the room and
        # the microphone, which would otherwise be easier to learn than the language.
        features = torch.log(power + 1e-4 * power.mean((1, 2), keepdim=True) + 1e-12)
        features = (features - features.mean(2, keepdim=True)) / 3
        if self.training:
            features = _augmented(features)
        hidden = self.frames(features.unsqueeze(2)).squeeze(2).float()  # [batch, width, frames]
        mean = hidden.mean(2)
        deviation = ((hidden - mean[..., None]).square().mean(2) + 1e-5).sqrt()
        logits: Tensor = self.head(torch.cat([mean, deviation], 1))
        return logits


def _augmented(features: Tensor) -> Tensor:
    """The same words in another voice and tempo, with a band and a moment blanked out."""
    batch, bands, frames = features.shape

    def uniform(limit: float) -> Tensor:
        return (2 * torch.rand(batch, 1, 1, device=features.device) - 1) * limit

    band = torch.linspace(-1, 1, bands, device=features.device)[:, None]
    frame = torch.linspace(-1, 1, frames, device=features.device)
    places = torch.broadcast_tensors(
        frame * (1 + uniform(STRETCH)), (band + 1) * (1 + uniform(WARP)) - 1
    )
    moved = functional.grid_sample(
        features[:, None], torch.stack(places, -1), padding_mode="reflection", align_corners=True
    )[:, 0]
    kept = ((band - uniform(1)).abs() > uniform(BAND_MASK).abs()) & (
        (frame - uniform(1)).abs() > uniform(FRAME_MASK).abs()
    )
    return moved * kept
