"""The first layers of a Whisper encoder with a linear head, small enough to ship."""

from torch import Tensor, nn

from speechmill.networks.channel import through_channel
from speechmill.networks.whisper.module import Head, Layer, Whisper, mean_over_time

NOISY, NARROW = 0.2, 0.15  # the shares of examples that get noise, and a telephone's band


class TunedWhisper(Whisper):
    """A Whisper model that ends halfway through the last of its `tuned_layers`.

    Its embedding is how strongly each of that layer's wide inner units fires, as a root mean
    square over time. That tells languages apart better than the layer's output, and is smaller.
    """

    def __init__(
        self, *, classes: int, bands: int, width: int, heads: int, tuned_layers: int
    ) -> None:
        super().__init__(classes=classes, bands=bands, width=width, heads=heads, depth=tuned_layers)
        self.arguments["tuned_layers"] = self.arguments.pop("depth")
        self.encoder.layers[-1].fc2 = nn.Identity()
        self.head = Head(4 * width, classes, dropout=0.1)

    def forward(self, samples: Tensor) -> Tensor:
        power = self.mel(samples)
        if self.training:
            power = self.degraded(power)
        logits: Tensor = self.head(self.embed(power))
        return logits

    def degraded(self, power: Tensor) -> Tensor:
        """Return mel power [batch, bands, frames] as it would be over a random channel."""
        return through_channel(power, self.mel.hertz, noisy=NOISY, narrow=NARROW)

    def _pooled(self, tokens: Tensor, real: Tensor | None = None) -> Tensor:
        *earlier, last = self.encoder.layers
        assert isinstance(last, Layer)
        for layer in earlier:
            tokens = layer(tokens, real)
        firing = last.fc1(last.final_layer_norm(last.attend(tokens, real))).float().relu()
        # The small constant keeps the root's gradient finite for a unit that never fires.
        return (mean_over_time(firing.square(), real) + 1e-4).sqrt()
