"""Exports an enhancement model to ONNX, as a graph that does what `Denoiser` does."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from speechmill.config.sampling import SPEECH_RATE
from speechmill.inference.denoiser import CHUNK_SECONDS, OVERLAP_SECONDS, fade_in
from speechmill.inference.onnx.graph import exported, looped
from speechmill.inference.onnx.weights import quantise_weights
from speechmill.networks.phasen.module import BINS, FFT, HOP, WINDOW, SpectralEnhancer, level, stft
from speechmill.training.task import Model

CHUNK = CHUNK_SECONDS * SPEECH_RATE
OVERLAP = OVERLAP_SECONDS * SPEECH_RATE
# The loop over chunks, in ONNX's text format. `as_onnx` fills in the numbers.
# Each chunk gives its first `step` samples (`own`), faded in from the tail of the one before. The
# last chunk's tail is left over, and goes at the end.
LOOP = """
enhance (float[time] samples) => (float[time] enhanced)
<int64 zero = {{0}}, int64 one = {{1}}, int64 hop = {{{step}}}, int64 rounding = {{{rounding}}},
 int64[1] origin = {{0}}, int64[1] step = {{{step}}}, int64[1] chunk = {{{chunk}}},
 int64[1] overlap = {{{overlap}}}, int64[1] flat = {{-1}}>
{{
    total = Size(samples)
    rounded = Add(total, rounding)
    whole = Div(rounded, hop)
    count = Max(whole, one)
    silence = ConstantOfShape(overlap)
    size = Shape(samples)
    end_of_all = Max(size, one)
    extended = Concat <axis = 0> (samples, silence)
    never_empty = Slice(extended, origin, end_of_all)
    last, steps = Loop(count, "", silence) <body = window (
        int64 number, bool going, float[{overlap}] before
    ) => (bool goes_on, float[{overlap}] tail, float[{step}] own) {{
        goes_on = Identity(going)
        start = Mul(number, step)
        end = Add(start, chunk)
        noisy = Slice(never_empty, start, end)
        clean, fade = Window(noisy)
        head = Slice(clean, origin, overlap)
        middle = Slice(clean, overlap, step)
        tail = Slice(clean, step, chunk)
        change = Sub(head, before)
        eased = Mul(change, fade)
        faded = Add(before, eased)
        is_first = Equal(number, zero)
        opening = Where(is_first, head, faded)
        own = Concat <axis = 0> (opening, middle)
    }}>
    joined = Reshape(steps, flat)
    padded = Concat <axis = 0> (joined, last)
    enhanced = Slice(padded, origin, size)
}}
"""


class Window(nn.Module):
    """The work on one chunk, with an inverse STFT written out because ONNX has none."""

    def __init__(self, network: SpectralEnhancer) -> None:
        super().__init__()
        self.network = network
        self.fade = torch.from_numpy(fade_in(OVERLAP))
        window = functional.pad(torch.hann_window(WINDOW), [(FFT - WINDOW) // 2] * 2)
        # The wave that each bin stands for: first the real parts, then the imaginary ones.
        waves = [torch.fft.irfft(torch.eye(BINS) * unit) for unit in (1, 1j)]
        self.basis = (torch.cat(waves) * window)[:, None]
        self.overlap = window.square()[None, None]

    def forward(self, wave: Tensor) -> tuple[Tensor, Tensor]:
        """Return the enhanced chunk, padded to the full length, and the gains of the fade."""
        scale = level(wave[None])
        bins = self.network(stft(wave[None] / scale)).transpose(2, 3).flatten(1, 2)
        summed = functional.conv_transpose1d(bins, self.basis, stride=HOP)
        weight = functional.conv_transpose1d(torch.ones_like(bins[:, :1]), self.overlap, stride=HOP)
        clean = (summed / weight.clamp(min=1e-11))[0, 0, FFT // 2 :] * scale[0]
        return functional.pad(clean, (0, CHUNK))[:CHUNK], self.fade.clone()


class OwnWindow(nn.Module):
    """The work on one chunk, by a user's own network."""

    def __init__(self, network: nn.Module) -> None:
        super().__init__()
        self.network = network
        self.fade = torch.from_numpy(fade_in(OVERLAP))

    def forward(self, wave: Tensor) -> tuple[Tensor, Tensor]:
        """Return the enhanced chunk, padded to the full length, and the gains of the fade."""
        clean = self.network(wave[None])[0]
        return functional.pad(clean, (0, CHUNK))[:CHUNK], self.fade.clone()


def as_onnx(model: Model, *, int8: bool) -> bytes:
    """Return an ONNX file that turns noisy samples of any length into enhanced ones."""
    network = model.network
    if int8:
        quantise_weights(network)
    step = CHUNK - OVERLAP
    text = LOOP.format(step=step, chunk=CHUNK, overlap=OVERLAP, rounding=step - OVERLAP - 1)
    work = Window(network) if isinstance(network, SpectralEnhancer) else OwnWindow(network)
    window = exported(work, torch.zeros(10 * HOP), lengths=(1, CHUNK))
    return looped(text, window, model.frontend, {})
