"""Tells speech from other sound, with Silero VAD (MIT licence; github.com/snakers4/silero-vad).

The weights come from its makers' package. The layers are written out here, since that package
runs them only through onnxruntime or TorchScript, and they have to go into our ONNX files too.
"""

import math
from importlib.util import find_spec
from pathlib import Path

import torch
from torch import Tensor, nn
from torch.nn import functional

from speechmill.audio.samples import FULL_SCALE
from speechmill.config.sampling import SPEECH_RATE
from speechmill.runtime.errors import needs_extra

FRAME = 512  # samples that each decision is about
CONTEXT = 64  # samples before a frame that the decision sees too
FFT, HOP, BINS = 256, 128, 129
HIDDEN = 128
SHORTEST_SPEECH = 8  # frames in a row: the quarter of a second that Silero's own default asks for
ZERO_CROSSINGS = 16  # of the resampling filter, on each side


class SpeechDetector(nn.Module):
    """Silero's voice activity detector, for sound at the sample rate `rate`.

    Attribute names are those of the published weights.
    """

    def __init__(self, rate: int) -> None:
        super().__init__()
        self.resample = nn.Identity() if rate == SPEECH_RATE else _resampler(rate)
        self.stft_conv = nn.Conv1d(1, 2 * BINS, FFT, stride=HOP, bias=False)
        self.conv1 = nn.Conv1d(BINS, 128, 3, padding=1)
        self.conv2 = nn.Conv1d(128, 64, 3, stride=2, padding=1)
        self.conv3 = nn.Conv1d(64, 64, 3, stride=2, padding=1)
        self.conv4 = nn.Conv1d(64, HIDDEN, 3, padding=1)
        self.lstm = nn.LSTM(HIDDEN, HIDDEN)
        self.final_conv = nn.Conv1d(HIDDEN, 1, 1)
        self.load_state_dict(self.state_dict() | _published_weights())

    def forward(self, samples: Tensor) -> Tensor:
        """Return the log-odds that 16-bit samples [time] hold speech. Above 0 means that they do.

        They are those of the likeliest stretch of `SHORTEST_SPEECH` frames.
        """
        log_odds = self.frame_log_odds(samples)
        weakest_of_each_stretch = log_odds.unfold(0, SHORTEST_SPEECH, 1).amin(1)
        return weakest_of_each_stretch.amax(0)

    def frame_log_odds(self, samples: Tensor) -> Tensor:
        """Return the log-odds that each frame of 32 ms is speech, as [frames]."""
        # The resampler gives a column for each block of samples, and those are joined in order.
        wave = self.resample(samples[None] / FULL_SCALE).T.flatten()
        frames = functional.pad(wave, (CONTEXT, 0)).unfold(0, CONTEXT + FRAME, FRAME)
        padded = functional.pad(frames[:, None], (0, CONTEXT), mode="reflect")
        real, imaginary = self.stft_conv(padded).split(BINS, 1)
        features = (real.square() + imaginary.square()).sqrt()
        for convolution in (self.conv1, self.conv2, self.conv3, self.conv4):
            features = convolution(features).relu()
        # The convolutions leave one column of each frame, and the LSTM goes through the frames.
        remembered, _ = self.lstm(features.transpose(1, 2))
        log_odds: Tensor = self.final_conv(remembered.transpose(1, 2).relu())
        return log_odds.flatten()


def _published_weights() -> dict[str, Tensor]:
    """Read the weights from the `silero_vad` package, under the names that our layers have."""
    with needs_extra("train", "telling speech from other sound"):
        from safetensors.numpy import load_file

        # Importing the package would hold torch to one thread.
        package = find_spec("silero_vad")
        if not package:
            raise ModuleNotFoundError(name="silero-vad")
    arrays = load_file(Path(str(package.origin)).parent / "data/silero_vad_16k.safetensors")
    weights = {name: torch.from_numpy(array) for name, array in arrays.items()}
    for name in ("weight_ih", "weight_hh", "bias_ih", "bias_hh"):
        weights[f"lstm.{name}_l0"] = weights.pop(f"lstm_cell.{name}")
    return weights


def _resampler(rate: int) -> nn.Conv1d:
    """Return a windowed sinc filter that resamples from `rate` down to 16 kHz.

    It turns each block of input samples into a block of output samples, which are its channels.
    """
    blocks_a_second = math.gcd(rate, SPEECH_RATE)
    inputs, outputs = rate // blocks_a_second, SPEECH_RATE // blocks_a_second
    step = inputs / outputs
    reach = math.ceil(ZERO_CROSSINGS * step)
    # How far each input sample lies from each output sample, in output samples.
    distances = torch.arange(-reach, inputs + reach) / step - torch.arange(outputs)[:, None]
    window = torch.cos(math.pi / 2 * (distances / ZERO_CROSSINGS).clamp(-1, 1)).square()
    layer = nn.Conv1d(1, outputs, inputs + 2 * reach, stride=inputs, padding=reach, bias=False)
    layer.weight = nn.Parameter((distances.sinc() * window / step)[:, None])
    return layer
