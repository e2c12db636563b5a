"""Five dilated convolutions over log-mel frames, then their mean and deviation over time."""

from torch import Tensor, nn
from torch.nn import functional

from speechmill.networks.bands import log_bands, mean_and_deviation
from speechmill.networks.mel import MelPower

BANDS = 40
CHANNEL_DROPOUT = 0.1
LAYERS = [(5, 1, 2), (3, 1, 1), (3, 2, 1), (3, 3, 1), (1, 1, 1)]  # kernel, dilation, stride


class Tdnn(nn.Module):
    """A time-delay neural network over speech samples, with `width` channels in each layer."""

    def __init__(self, *, classes: int, width: int) -> None:
        super().__init__()
        self.arguments = dict(classes=classes, width=width)
        self.mel = MelPower(BANDS)
        self.frames = nn.Sequential()
        channels = BANDS
        for kernel, dilation, stride in LAYERS:
            # Two-dimensional, one row high, to get the channels-last kernels.
            convolution = nn.Conv2d(
                channels, width, (1, kernel), stride=(1, stride), dilation=(1, dilation)
            )
            self.frames.extend([convolution, nn.ReLU(inplace=True), nn.BatchNorm2d(width)])
            channels = width
        self.head = nn.Sequential(nn.Dropout(0.2), nn.Linear(2 * width, classes))

    def forward(self, samples: Tensor) -> Tensor:
        """Return logits [batch, classes] for 16-bit samples [batch, time] at 16 kHz."""
        hidden = log_bands(self.mel(samples), self.mel.hertz, training=self.training).unsqueeze(2)
        for layer in self.frames:
            hidden = layer(hidden)
            if isinstance(layer, nn.BatchNorm2d) and layer is not self.frames[-1]:
                hidden = functional.dropout2d(hidden, CHANNEL_DROPOUT, self.training)
        logits: Tensor = self.head(mean_and_deviation(hidden))
        return logits
