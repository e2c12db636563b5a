"""A small CNN over mel bands summed from a picture's rows. It takes any width."""

from torch import Tensor, nn

from speechmill.networks.bands import log_bands, mean_and_deviation
from speechmill.networks.mel import PictureMelPower

BANDS = 40
FIRST = 32  # channels of the first two blocks
WIDTH = 256  # channels of the later ones
Pair = tuple[int, int]  # bands, frames


def block(
    inputs: int, outputs: int, kernel: Pair, padding: Pair, stride: Pair = (1, 1), dilation: int = 1
) -> nn.Sequential:
    """Return a convolution with its batch norm and ReLU. The dilation is along time alone."""
    convolution = nn.Conv2d(inputs, outputs, kernel, stride, padding, (1, dilation), bias=False)
    return nn.Sequential(convolution, nn.BatchNorm2d(outputs), nn.ReLU(inplace=True))


class Compact(nn.Module):
    """Convolutions over bands and time, then over time alone, with statistics pooling.

    `preset` changes nothing here. It is saved, to tell this network's files from those of `Cnn`.
    """

    def __init__(self, *, classes: int, dropout: float, preset: str = "compact") -> None:
        super().__init__()
        self.arguments = dict(classes=classes, dropout=dropout, preset=preset)
        self.mel = PictureMelPower(BANDS)
        self.blocks = nn.Sequential(
            block(1, FIRST, (5, 5), (2, 2), stride=(2, 2)),
            block(FIRST, FIRST, (3, 3), (1, 1), stride=(2, 1)),
            block(FIRST, WIDTH, (BANDS // 4, 1), (0, 0)),  # from here on, one row
            block(WIDTH, WIDTH, (1, 3), (0, 1), stride=(1, 2)),
            block(WIDTH, WIDTH, (1, 3), (0, 1)),
            block(WIDTH, WIDTH, (1, 1), (0, 0)),
        )
        self.context = nn.ModuleList(
            block(WIDTH, WIDTH, (1, 3), (0, 2), dilation=2) for _ in range(2)
        )
        self.head = nn.Sequential(nn.Dropout(dropout), nn.Linear(2 * WIDTH, classes))

    def forward(self, pixels: Tensor) -> Tensor:
        """Return logits [batch, classes] for grey levels [batch, ROWS, width]."""
        features = log_bands(self.mel(pixels), self.mel.hertz, training=self.training, level=True)
        hidden = self.blocks(features.unsqueeze(-1).permute(0, 3, 1, 2))  # one channel, laid last
        for layer in self.context:
            hidden = hidden + layer(hidden)
        logits: Tensor = self.head(mean_and_deviation(hidden))
        return logits
