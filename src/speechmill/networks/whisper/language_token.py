"""Whisper's own answer to which language it hears: the first token that its decoder writes.

Only that one step of the decoder is written out, which takes far less work than the encoder.
"""

import torch
from torch import Tensor, nn
from torch.nn import functional

from speechmill.networks.mel import MelPower
from speechmill.networks.whisper.module import Encoder, log_mel


class FirstStep(nn.Module):
    """A decoder layer for a single token. Attribute names are those of the published weights."""

    def __init__(self, width: int, heads: int) -> None:
        super().__init__()
        self.heads = heads
        self.self_attn_layer_norm = nn.LayerNorm(width)
        self.self_attn = nn.ModuleDict(
            {"v_proj": nn.Linear(width, width), "out_proj": nn.Linear(width, width)}
        )
        self.encoder_attn_layer_norm = nn.LayerNorm(width)
        self.encoder_attn = nn.ModuleDict(
            {
                "q_proj": nn.Linear(width, width),
                "k_proj": nn.Linear(width, width, bias=False),
                "v_proj": nn.Linear(width, width),
                "out_proj": nn.Linear(width, width),
            }
        )
        self.final_layer_norm = nn.LayerNorm(width)
        self.fc1 = nn.Linear(width, 4 * width)
        self.fc2 = nn.Linear(4 * width, width)

    def forward(self, x: Tensor, audio: Tensor) -> Tensor:
        """Transform the token [batch, width], which attends to `audio` [batch, tokens, width]."""
        # A lone token attends wholly to itself, so it needs no query and no key.
        x = x + self.self_attn["out_proj"](self.self_attn["v_proj"](self.self_attn_layer_norm(x)))
        x = x + self.encoder_attn["out_proj"](self._listen(self.encoder_attn_layer_norm(x), audio))
        output: Tensor = x + self.fc2(functional.gelu(self.fc1(self.final_layer_norm(x))))
        return output

    def _listen(self, x: Tensor, audio: Tensor) -> Tensor:
        """Return the token's attention to the audio.

        The keys' matrix is applied to the query, and the values' to the weighted mean of the
        audio. That gives the usual result, without projecting every one of the audio's tokens.
        """
        keys, values = self.encoder_attn["k_proj"], self.encoder_attn["v_proj"]
        assert isinstance(keys, nn.Linear) and isinstance(values, nn.Linear)
        by_head = (self.heads, -1)
        query = self.encoder_attn["q_proj"](x).unflatten(1, by_head)  # [batch, heads, size]
        sought = torch.einsum("bhs,hsw->bhw", query, keys.weight.unflatten(0, by_head))
        attention = (sought @ audio.mT / query.shape[2] ** 0.5).softmax(2)
        heard = torch.einsum("bhw,hsw->bhs", attention @ audio, values.weight.unflatten(0, by_head))
        return heard.flatten(1) + values.bias


class LanguageToken(nn.Module):
    """All of Whisper's encoder, and as much of its decoder as names one of `classes` languages."""

    def __init__(
        self, *, classes: int, bands: int, width: int, heads: int, depth: int, decoder_depth: int
    ) -> None:
        super().__init__()
        sizes = dict(bands=bands, width=width, heads=heads, depth=depth)
        self.arguments = dict(classes=classes, decoder_depth=decoder_depth, **sizes)
        self.mel = MelPower(bands)
        self.encoder = Encoder(**sizes)
        self.encoder_norm = nn.LayerNorm(width)
        self.start = nn.Parameter(torch.empty(1, width))  # the token that starts a transcript
        self.decoder = nn.ModuleList(FirstStep(width, heads) for _ in range(decoder_depth))
        self.decoder_norm = nn.LayerNorm(width)
        self.languages = nn.Linear(width, classes, bias=False)

    def forward(self, samples: Tensor) -> Tensor:
        """Return logits [batch, classes] for up to 30 s of 16-bit samples [batch, time]."""
        tokens = self.encoder.tokens(log_mel(self.mel(samples)))
        audio = self.encoder_norm(self.encoder(tokens)[-1])
        x = self.start.expand(audio.shape[0], -1)
        for layer in self.decoder:
            x = layer(x, audio)
        logits: Tensor = self.languages(self.decoder_norm(x))
        return logits
