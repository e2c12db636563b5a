"""A frozen Whisper encoder with a linear head.

The encoder is written out here, so that it takes clips shorter than 30 s and so that a trained
model opens with torch alone.
"""

from collections import deque
from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional
from torch.nn.utils.rnn import pad_sequence

from speechmill.networks.mel import MelPower

POSITIONS = 1500  # the most tokens that the encoder takes: 30 s, at two frames a token
POOLED_LAYERS = 3  # the last so many layers make up the embedding
INT8_WIDTH = 768  # that of whisper-small. Narrower encoders are not run in 8 bits
UNTHINNED = 250  # tokens, which are 5 s. Shorter speech loses accuracy if half of them are left out


class Layer(nn.Module):
    """One transformer layer. Attribute names are those of the published checkpoints."""

    def __init__(self, width: int, heads: int) -> None:
        super().__init__()
        self.heads = heads
        self.bears_int8 = width >= INT8_WIDTH
        self.self_attn_layer_norm = nn.LayerNorm(width)
        self.final_layer_norm = nn.LayerNorm(width)
        self.self_attn = nn.ModuleDict(
            {
                "q_proj": nn.Linear(width, width),
                "k_proj": nn.Linear(width, width, bias=False),
                "v_proj": nn.Linear(width, width),
                "out_proj": nn.Linear(width, width),
            }
        )
        self.fc1 = nn.Linear(width, 4 * width)
        self.fc2 = nn.Linear(4 * width, width)

    def forward(self, x: Tensor, real: Tensor | None) -> Tensor:
        """Transform tokens [batch, tokens, width]. `real` [batch, tokens] is false for padding."""
        x = self.attend(x, real)
        output: Tensor = x + self.fc2(functional.gelu(self.fc1(self.final_layer_norm(x))))
        return output

    def attend(self, x: Tensor, real: Tensor | None) -> Tensor:
        """Apply the layer's first half, which is its self-attention."""
        normalised = self.self_attn_layer_norm(x)
        query = self._split_heads(self.self_attn["q_proj"](normalised))
        key = self._split_heads(self.self_attn["k_proj"](normalised))
        value = self._split_heads(self.self_attn["v_proj"](normalised))
        if real is None and query.is_cpu and query.dtype == torch.bfloat16:
            # Here the fused kernel takes three times as long, and a third of the whole encoder.
            attended = (query / query.shape[-1] ** 0.5 @ key.mT).softmax(-1) @ value
        else:
            mask = None if real is None else real[:, None, None]
            attended = functional.scaled_dot_product_attention(query, key, value, mask)
        output: Tensor = x + self.self_attn["out_proj"](attended.transpose(1, 2).flatten(2))
        return output

    def _split_heads(self, x: Tensor) -> Tensor:
        """Reshape [batch, tokens, width] to [batch, heads, tokens, width / heads]."""
        by_head = torch.unflatten(x, -1, (self.heads, -1))
        return by_head.transpose(1, 2)


class Encoder(nn.Module):
    """Whisper's audio encoder: two convolutions, and then `depth` transformer layers."""

    def __init__(self, *, bands: int, width: int, heads: int, depth: int) -> None:
        super().__init__()
        self.conv1 = nn.Conv1d(bands, width, 3, padding=1)
        self.conv2 = nn.Conv1d(width, width, 3, stride=2, padding=1)
        self.embed_positions = nn.ParameterDict({"weight": torch.empty(POSITIONS, width)})
        self.layers = nn.ModuleList(Layer(width, heads) for _ in range(depth))

    def tokens(self, features: Tensor) -> Tensor:
        """Return the tokens [batch, frames / 2, width] of log-mels [batch, bands, frames]."""
        x = functional.gelu(self.conv1(features))
        x = functional.gelu(self.conv2(x)).transpose(1, 2)
        positions: Tensor = self.embed_positions["weight"]
        return x + positions[: x.shape[1]]

    def forward(self, x: Tensor, real: Tensor | None = None) -> list[Tensor]:
        """Return the outputs of the last `POOLED_LAYERS` layers, for what `tokens` gave.

        `real` [batch, tokens] is false for padding. Without it, there is none.
        """
        latest = deque[Tensor](maxlen=POOLED_LAYERS)
        for layer in self.layers:
            x = layer(x, real)
            latest.append(x)
        return list(latest)


class Head(nn.Module):
    """A linear classifier of embeddings, which it first standardises."""

    mean: Tensor
    deviation: Tensor

    def __init__(self, features: int, classes: int, dropout: float = 0.5) -> None:
        super().__init__()
        self.register_buffer("mean", torch.zeros(features))
        self.register_buffer("deviation", torch.ones(features))
        self.dropout = nn.Dropout(dropout)
        self.linear = nn.Linear(features, classes)

    def forward(self, embeddings: Tensor) -> Tensor:
        logits: Tensor = self.linear(self.dropout((embeddings - self.mean) / self.deviation))
        return logits


class Whisper(nn.Module):
    """The whole model: mel spectra, the encoder, pooling over time, and the head.

    One that `thins` gives the encoder's layers only every other token of long speech.
    """

    origin = ""  # `name@commit` if the encoder was downloaded, or else empty

    def __init__(
        self, *, classes: int, bands: int, width: int, heads: int, depth: int, thins: bool = False
    ) -> None:
        super().__init__()
        self.arguments = dict(classes=classes, bands=bands, width=width, heads=heads, depth=depth)
        if thins:  # any other model's file stays as earlier releases wrote it
            self.arguments["thins"] = True
        self.thins = thins
        self.mel = MelPower(bands)
        self.encoder = Encoder(bands=bands, width=width, heads=heads, depth=depth)
        self.head = Head(min(POOLED_LAYERS, depth) * width, classes)

    def embed(self, power: Tensor, unthinned: int = UNTHINNED) -> Tensor:
        """Return an embedding of each clip, from mel power [batch, bands, frames].

        It is the mean over time of each of the last layers. Audio past the encoder's 30 s is
        encoded in equal parts. Up to `unthinned` tokens are never thinned.
        """
        parts = self._parts(power, unthinned)
        return torch.stack([self._pooled(tokens) for tokens in parts]).mean(0)

    def embed_each(self, powers: Sequence[Tensor], unthinned: int = UNTHINNED) -> Tensor:
        """Return what `embed` would for clips [1, bands, frames] of any lengths, in one pass."""
        if len(powers) == 1:
            return self.embed(powers[0], unthinned)
        parts_by_clip = [self._parts(power, unthinned) for power in powers]
        sequences = [part[0] for parts in parts_by_clip for part in parts]  # each [tokens, width]
        masks = [torch.ones_like(sequence[:, 0], dtype=torch.bool) for sequence in sequences]
        tokens = pad_sequence(sequences, batch_first=True)
        real = pad_sequence(masks, batch_first=True)
        pooled = self._pooled(tokens, real)
        pooled_by_clip = pooled.split([len(parts) for parts in parts_by_clip])
        return torch.stack([vectors.mean(0) for vectors in pooled_by_clip])

    def forward(self, samples: Tensor) -> Tensor:
        """Return logits [batch, classes] for 16-bit samples [batch, time] at 16 kHz."""
        logits: Tensor = self.head(self.embed(self.mel(samples)))
        return logits

    def _parts(self, power: Tensor, unthinned: int) -> list[Tensor]:
        """Cut mel power into the fewest equal parts that fit the encoder; return their tokens."""
        count = -(-power.shape[2] // (2 * POSITIONS))  # a division that rounds up
        parts = [self.encoder.tokens(log_mel(part)) for part in power.tensor_split(count, 2)]
        return [thinned(tokens, unthinned) for tokens in parts] if self.thins else parts

    def _pooled(self, tokens: Tensor, real: Tensor | None = None) -> Tensor:
        """Encode tokens, and join the last layers' means over those that are not padding."""
        layers = self.encoder(tokens, real)
        normalised = [functional.layer_norm(x.float(), x.shape[-1:]) for x in layers]
        return torch.cat([mean_over_time(x, real) for x in normalised], 1)


def thinned(tokens: Tensor, unthinned: int) -> Tensor:
    """Return every other one of the tokens [batch, tokens, width], or all if they are few.

    There is no `if`, so that an ONNX graph makes the choice anew for each length.
    """
    count = tokens.shape[1]
    step: Any = torch.sym_min(2, (count + unthinned - 1) // unthinned)  # 1 if few, or else 2
    kept = (count + step - 1) // step
    return tokens.index_select(1, torch.arange(kept, device=tokens.device) * step)


def mean_over_time(x: Tensor, real: Tensor | None) -> Tensor:
    """Return the mean of tokens [batch, tokens, width], without those that are not `real`."""
    if real is None:
        return x.mean(1)
    weights = real / real.sum(1, keepdim=True)
    return (x * weights[..., None]).sum(1)


def log_mel(power: Tensor) -> Tensor:
    """Return Whisper's input for mel power: its scaled logarithm, over a range of 80 dB."""
    logs = power.clamp(min=1e-10).log10()
    floor = logs.amax((1, 2), keepdim=True) - 8
    return (logs.maximum(floor) + 4) / 4
