"""YerevaNN's CNN: six convolutional blocks and three dense layers."""

import math

import torch
from torch import Tensor, nn

from speechmill.runtime.errors import SpeechmillError
from speechmill.spectrogram.picture import ROWS

BLOCKS = [(32, 7), (64, 5), (64, 3), (128, 3), (128, 3), (256, 3)]  # channels, kernel
DENSE = 1024


class Cnn(nn.Module):
    """The CNN of the `modern` and `caffe` presets, for pictures that are `width` columns wide."""

    def __init__(self, *, classes: int, width: int, dropout: float, batch_norm: bool) -> None:
        super().__init__()
        self.arguments = dict(classes=classes, width=width, dropout=dropout, batch_norm=batch_norm)
        self.batch_norm = batch_norm
        self.blocks = nn.Sequential()
        channels = 1
        height = ROWS
        for filters, kernel in BLOCKS:
            # Pooling before the ReLU gives the same values for a quarter of the work.
            block = nn.Sequential(
                nn.Conv2d(channels, filters, kernel),
                nn.MaxPool2d(3, stride=2, ceil_mode=True),
                nn.ReLU(inplace=True),
                nn.BatchNorm2d(filters) if batch_norm else nn.Identity(),
            )
            self.blocks.append(block)
            channels = filters
            height = (height - kernel + 1) // 2
            width = (width - kernel + 1) // 2
        if width < 1:
            raise SpeechmillError(
                f"pictures {self.arguments['width']} columns wide are too narrow for the CNN; "
                "set audio.clip_seconds to 4 or more, or use the compact preset"
            )
        self.dense = nn.Sequential(
            nn.Linear(channels * height * width, DENSE),
            nn.ReLU(),
            nn.Dropout(dropout),
            nn.Linear(DENSE, DENSE),
            nn.ReLU(),
            nn.Dropout(dropout),
            nn.Linear(DENSE, classes),
        )
        for layer in self.weighted_layers():
            fan_in = math.prod(layer.weight.shape[1:])
            bound = math.sqrt(3 / fan_in)
            nn.init.uniform_(layer.weight, -bound, bound)
            assert layer.bias is not None
            nn.init.zeros_(layer.bias)

    def weighted_layers(self) -> list[nn.Conv2d | nn.Linear]:
        """Return the convolutions and the dense layers, from the input to the output."""
        return [layer for layer in self.modules() if isinstance(layer, nn.Conv2d | nn.Linear)]

    def forward(self, pixels: Tensor) -> Tensor:
        """Return logits [batch, classes] for grey levels [batch, ROWS, width]."""
        grey = pixels.to(torch.float32).unsqueeze(-1).permute(0, 3, 1, 2)  # one channel, laid last
        # Uncentred, the mean grey would switch off many first-layer channels for good.
        features = self.blocks((grey - 128) / 32 if self.batch_norm else grey / 256)
        logits: Tensor = self.dense(features.flatten(1))  # from [batch, 256, 1, 11] for 10 s
        return logits
