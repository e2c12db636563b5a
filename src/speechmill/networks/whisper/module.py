"""A frozen Whisper encoder with a linear head.

The encoder is written out here, so that it takes clips shorter than 30 s and so that a trained
model opens with torch alone.
"""

from collections import deque
from collections.abc import Sequence

import torch
from torch import Tensor, nn
from torch.nn import functional
from torch.nn.utils.rnn import pad_sequence

from speechmill.networks.mel import MelPower

POSITIONS = 1500
POOLED_LAYERS = 3


class Layer(nn.Module):
    """Attribute names are those of the published checkpoints."""

    def __init__(self, width: int, heads: int) -> None:
        super().__init__()
        self.heads = heads
        self.self_attn_layer_norm, self.final_layer_norm = nn.LayerNorm(width), nn.LayerNorm(width)
        self.self_attn = nn.ModuleDict(
            {f"{n}_proj": nn.Linear(width, width, bias=n != "k") for n in ("q", "k", "v", "out")}
        )
        self.fc1, self.fc2 = nn.Linear(width, 4 * width), nn.Linear(4 * width, width)

    def forward(self, x: Tensor, real: Tensor | None) -> Tensor:
        normal = self.self_attn_layer_norm(x)
        query, key, value = (
            self.self_attn[f"{name}_proj"](normal).unflatten(-1, (self.heads, -1)).transpose(1, 2)
            for name in "qkv"
        )
        if real is None and query.is_cpu and query.dtype == torch.bfloat16:
            # Here the fused kernel takes three times as long, and a third of the whole encoder.
            attended = (query / query.shape[-1] ** 0.5 @ key.mT).softmax(-1) @ value
        else:
            mask = None if real is None else real[:, None, None]
            attended = functional.scaled_dot_product_attention(query, key, value, mask)
        x = x + self.self_attn["out_proj"](attended.transpose(1, 2).flatten(2))
        output: Tensor = x + self.fc2(functional.gelu(self.fc1(self.final_layer_norm(x))))
        return output


class Encoder(nn.Module):
    def __init__(self, *, bands: int, width: int, heads: int, depth: int) -> None:
        super().__init__()
        self.conv1 = nn.Conv1d(bands, width, 3, padding=1)
        self.conv2 = nn.Conv1d(width, width, 3, stride=2, padding=1)
        self.embed_positions = nn.ParameterDict({"weight": torch.empty(POSITIONS, width)})
        self.layers = nn.ModuleList(Layer(width, heads) for _ in range(depth))

    def tokens(self, features: Tensor) -> Tensor:
        """[batch, frames / 2, width] for features [batch, bands, frames]."""
        x = functional.gelu(self.conv2(functional.gelu(self.conv1(features)))).transpose(1, 2)
        positions: Tensor = self.embed_positions["weight"]
        return x + positions[: x.shape[1]]

    def forward(self, x: Tensor, real: Tensor | None = None) -> list[Tensor]:
        """The last layers' outputs for `tokens`. `real` [batch, tokens] is false for padding."""
        latest = deque[Tensor](maxlen=POOLED_LAYERS)
        for layer in self.layers:
            x = layer(x, real)
            latest.append(x)
        return list(latest)


class Head(nn.Module):
    mean: Tensor
    deviation: Tensor

    def __init__(self, features: int, classes: int) -> None:
        super().__init__()
        self.register_buffer("mean", torch.zeros(features))
        self.register_buffer("deviation", torch.ones(features))
        self.dropout, self.linear = nn.Dropout(0.5), nn.Linear(features, classes)

    def forward(self, embeddings: Tensor) -> Tensor:
        logits: Tensor = self.linear(self.dropout((embeddings - self.mean) / self.deviation))
        return logits


class Whisper(nn.Module):
    origin = ""  # of a downloaded encoder, as `name@commit`

    def __init__(self, *, classes: int, bands: int, width: int, heads: int, depth: int) -> None:
        super().__init__()
        self.arguments = dict(classes=classes, bands=bands, width=width, heads=heads, depth=depth)
        self.mel = MelPower(bands)
        self.encoder = Encoder(bands=bands, width=width, heads=heads, depth=depth)
        self.head = Head(min(POOLED_LAYERS, depth) * width, classes)

    def embed(self, power: Tensor) -> Tensor:
        """One vector a clip, from its mel power: the mean over time of each of the last layers.

        Audio past the encoder's 30 s is encoded in equal parts.
        """
        return torch.stack([self._pooled(tokens) for tokens in self._parts(power)]).mean(0)

    def embed_each(self, powers: Sequence[Tensor]) -> Tensor:
        """The same for clips [1, bands, frames] of any lengths, in one pass."""
        if len(powers) == 1:
            return self.embed(powers[0])
        clips = [self._parts(power) for power in powers]
        tokens = [part[0] for parts in clips for part in parts]
        real = [torch.ones_like(own[:, 0], dtype=torch.bool) for own in tokens]
        pooled = self._pooled(*(pad_sequence(own, batch_first=True) for own in (tokens, real)))
        return torch.stack([own.mean(0) for own in pooled.split(list(map(len, clips)))])

    def forward(self, samples: Tensor) -> Tensor:
        """Logits [batch, classes] for 16-bit samples [batch, time] at 16 kHz."""
        logits: Tensor = self.head(self.embed(self.mel(samples)))
        return logits

    def _parts(self, power: Tensor) -> list[Tensor]:
        parts = power.tensor_split(-(-power.shape[2] // (2 * POSITIONS)), 2)
        return [self.encoder.tokens(log_mel(part)) for part in parts]

    def _pooled(self, tokens: Tensor, real: Tensor | None = None) -> Tensor:
        layers = self.encoder(tokens, real)
        normal = [functional.layer_norm(x.float(), x.shape[-1:]) for x in layers]
        if real is None:
            return torch.cat([x.mean(1) for x in normal], 1)
        shares = (real / real.sum(1, keepdim=True))[..., None]
        return torch.cat([(x * shares).sum(1) for x in normal], 1)


def log_mel(power: Tensor) -> Tensor:
    logs = power.clamp(min=1e-10).log10()
    return (logs.maximum(logs.amax((1, 2), keepdim=True) - 8) + 4) / 4
