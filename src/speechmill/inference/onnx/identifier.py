"""Exports a language model to ONNX, as a graph that does what `Identifier` does."""

import json
import math

import numpy as np
import torch
from torch import Tensor, nn

from speechmill.audio.measure import FRAME, SILENCE
from speechmill.audio.pauses import without_pauses
from speechmill.audio.samples import FULL_SCALE
from speechmill.config.sampling import longest_whole
from speechmill.inference.onnx.graph import exported, looped
from speechmill.inference.onnx.mel import MatrixMelPower
from speechmill.inference.onnx.weights import halve_weights, quantise_weights
from speechmill.networks import mel
from speechmill.networks.cnn.online import draw_batch
from speechmill.networks.judge import Judge
from speechmill.networks.speech import SpeechDetector
from speechmill.networks.whisper.module import POSITIONS, Encoder
from speechmill.runtime.errors import SpeechmillError
from speechmill.spectrogram.picture import HOP, destinations, fixed_view, samples_for
from speechmill.training.language import mean_over_views
from speechmill.training.task import Model

NO_SPEECH = -20.0  # the log-odds of silence, and of a recording that is too short
SILENT_SHARE = 1e-6  # the weight of a silent window, which counts only if all are silent
# The loop over windows, in ONNX's text format. `as_onnx` fills in the numbers. The windows are
# those of `audio.windows`, and `own` is one window's probabilities. The result is their mean,
# weighted by each window's share of sound. Windows without speech count only if none has speech.
# `OnnxListener` gives one window that is ready as it is, with the count of samples that it `heard`.
LOOP = """
identify (float[time] samples, optional(float) heard)
=> (float[{classes}] probabilities, float confidence, float speech)
<int64 zero = {{0}}, int64 one = {{1}}, int64 length = {{{length}}},
 int64 shortest = {{{shortest}}}, int64 rounding = {{{rounding}}},
 int64 fewest = {{{fewest}}}, int64[1] windows = {{0}}, float[1] silence = {{0}},
 float nothing = {{0}}, float no_speech = {{{no_speech}}}>
{{
    given = Size(samples)
    total = Max(given, one)
    never_empty = Concat <axis = 0> (samples, silence)
    rounded = Add(total, rounding)
    whole = Div(rounded, length)
    count = Max(whole, one)
    taken = Clip(total, shortest, length)
    present = Min(total, length)
    is_ready = OptionalHasElement(heard)
    samples_heard = If(is_ready) <
        then_branch = told () => (float number_told) {{ number_told = OptionalGetElement(heard) }},
        else_branch = seen () => (float number_seen) {{ number_seen = Cast <to = 1> (present) }}
    >
    steps = Range(zero, taken, one)
    spare = Sub(total, length)
    latest = Max(spare, zero)
    each, confidences, odds, sounding = Loop(count, "") <body = window (
        int64 number, bool going
    ) => (
        bool goes_on, float[{classes}] own, float own_confidence, float own_odds, float share
    ) {{
        goes_on = Identity(going)
        due = Mul(number, length)
        start = Min(due, latest)
        places = Add(start, steps)
        repeated = Mod(places, total)
        clip = Gather(never_empty, repeated)
        own, own_confidence, own_odds, share = Window(clip, samples_heard, is_ready)
    }}>
    likeliest = ReduceMax <keepdims = 0> (odds, windows)
    too_short = Less(given, fewest)
    speech = Where(too_short, no_speech, likeliest)
    spoken = Greater(odds, nothing)
    none = LessOrEqual(likeliest, nothing)
    counts = Or(spoken, none)
    weights = Where(counts, sounding, nothing)
    sum = ReduceSum <keepdims = 0> (weights, windows)
    shares = Div(weights, sum)
    probabilities = MatMul(shares, each)
    confidence = MatMul(shares, confidences)
}}
"""


class Window(nn.Module):
    """The work on one window of a recording, from its samples to its verdict."""

    def __init__(self, model: Model) -> None:
        super().__init__()
        self.judge = Judge(model)
        self.frontend = model.frontend
        self.temperature = model.temperature
        self.detector = SpeechDetector(self.frontend.rate)
        count = self.frontend.views if self.frontend.is_picture else 0
        # A clip's name seeds its views. As in `Classifier`, all clips go by the same, empty name.
        self.views = [fixed_view(self.frontend, "", number) for number in range(count)]
        warps = [destinations(view.alpha) for view in self.views]
        self.destinations = torch.tensor(np.array(warps))

    def forward(self, wave: Tensor, heard: Tensor, is_ready: Tensor) -> tuple[Tensor, ...]:
        """Return a window's probabilities, confidence, log-odds of speech, and share of sound.

        `heard` counts its samples before a short recording was repeated. A window that `is_ready`
        is taken as it is, silent or not.
        """
        scaled = wave.nan_to_num(0, 0, 0) * FULL_SCALE
        samples = scaled.round().clamp(-FULL_SCALE, FULL_SCALE - 1)
        silent = samples.unfold(0, FRAME, FRAME).var(1, correction=0).amax(0) < SILENCE**2
        silent = silent & ~is_ready
        sound, share = without_pauses(samples, self.frontend.rate, torch)
        samples = torch.where(is_ready, samples, sound)
        share = torch.where(is_ready, 1, share)
        inputs = self._pictures(samples) if self.views else samples[None]
        features = self.judge.features(inputs)
        logs = mean_over_views(self.judge.logits(features))
        probabilities = (logs / self.temperature).softmax(0)
        count = torch.full((), samples.shape[0])
        whole = samples.index_select(0, torch.arange(self.frontend.clip_samples) % count)
        confidence = self.judge.confidence(features, probabilities, share * heard)
        return (
            torch.where(silent, 1 / len(probabilities), probabilities),
            torch.where(silent, 0, confidence),
            torch.where(silent, NO_SPEECH, self.detector(whole)),
            torch.where(silent, SILENT_SHARE, share),
        )

    def _pictures(self, samples: Tensor) -> Tensor:
        """Draw the spectrogram of each view of a window."""
        crops = [samples[HOP * view.offset :][HOP : samples_for(view.width)] for view in self.views]
        return draw_batch(torch.stack(crops), self.destinations)


def as_onnx(model: Model, *, int8: bool) -> bytes:
    """Return an ONNX file that turns samples of any length into an answer.

    Its outputs are the languages' probabilities, the confidence, and the log-odds of speech.
    """
    frontend = model.frontend
    shortest, length = frontend.lengths
    if shortest < length and length > 2 * POSITIONS * mel.HOP:  # its parts would vary in number
        raise SpeechmillError(
            "a whisper model is exported only if audio.clip_seconds is 30 or less"
        )
    # By how many samples a recording may overrun its windows without getting another.
    slack = round(longest_whole(frontend.audio.clip_seconds) * frontend.rate) - length
    text = LOOP.format(
        classes=len(model.labels),
        length=length,
        shortest=shortest,
        rounding=length - slack - 1,
        fewest=min(math.ceil(frontend.audio.min_seconds * frontend.rate), length),
        no_speech=NO_SPEECH,
    )
    about = {
        "labels": json.dumps(model.labels),
        "threshold": repr(model.open_set.get("threshold", 0.0)),
        "provenance": json.dumps(model.provenance),
    }
    window = Window(model)
    _streamline(model.network, length)
    if int8:
        quantise_weights(model.network)
        halve_weights(window.detector)  # so that it finds the same speech
    example = torch.zeros(length), torch.tensor(float(length)), torch.tensor(False)
    return looped(text, exported(window, *example, lengths=frontend.lengths), frontend, about)


def _streamline(network: nn.Module, length: int) -> None:
    """Make a network quicker and smaller as a graph, for windows of up to `length` samples."""
    for name, layer in list(network.named_children()):
        if isinstance(layer, mel.MelPower):
            network.set_submodule(name, MatrixMelPower(layer))
        elif isinstance(layer, Encoder):  # the positions past a window's end are never used
            positions = layer.embed_positions
            positions["weight"] = positions["weight"][: length // (2 * mel.HOP) + 1].clone()
