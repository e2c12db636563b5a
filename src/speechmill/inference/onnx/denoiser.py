"""From noisy samples to enhanced ones, as `Denoiser` goes."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from speechmill.config.sampling import SPEECH_RATE
from speechmill.inference.denoiser import CHUNK_SECONDS, OVERLAP_SECONDS, fade_in
from speechmill.inference.onnx.graph import exported, looped
from speechmill.networks.phasen.module import BINS, FFT, HOP, WINDOW, Phasen, level, stft

CHUNK, OVERLAP = CHUNK_SECONDS * SPEECH_RATE, OVERLAP_SECONDS * SPEECH_RATE
# Each chunk gives its first `step` samples, faded in from the tail of the one before. The last
# chunk's tail is left over.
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
    """Gives a chunk padded to the full length, and the fade. ONNX has no inverse STFT."""

    def __init__(self, network: Phasen) -> None:
        super().__init__()
        self.network, self.fade = network, torch.from_numpy(fade_in(OVERLAP))
        window = functional.pad(torch.hann_window(WINDOW), [(FFT - WINDOW) // 2] * 2)
        waves = [torch.fft.irfft(torch.eye(BINS) * unit) for unit in (1, 1j)]
        self.basis, self.overlap = (torch.cat(waves) * window)[:, None], window.square()[None, None]

    def forward(self, wave: Tensor) -> tuple[Tensor, Tensor]:
        scale = level(wave[None])
        bins = self.network(stft(wave[None] / scale)).transpose(2, 3).flatten(1, 2)
        summed = functional.conv_transpose1d(bins, self.basis, stride=HOP)
        weight = functional.conv_transpose1d(torch.ones_like(bins[:, :1]), self.overlap, stride=HOP)
        clean = (summed / weight.clamp(min=1e-11))[0, 0, FFT // 2 :] * scale[0]
        return functional.pad(clean, (0, CHUNK))[:CHUNK], self.fade.clone()


def as_onnx(network: Phasen) -> bytes:
    step = CHUNK - OVERLAP
    text = LOOP.format(step=step, chunk=CHUNK, overlap=OVERLAP, rounding=step - OVERLAP - 1)
    window = exported(Window(network), torch.zeros(10 * HOP), lengths=(1, CHUNK))
    return looped(text, window, {"rate": str(SPEECH_RATE)})
