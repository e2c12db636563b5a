"""Fits what lets a trained model say "no speech" and "unknown language". Test clips have no say."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from speechmill.audio.samples import Samples, fill
from speechmill.audio.sounds import made_up_sounds
from speechmill.networks.channel import through_channel, uniform
from speechmill.networks.judge import likeness, standardised
from speechmill.networks.speech import HERTZ, band_power, fit_detector, movement, score
from speechmill.networks.whisper.embedding import embeddings_of
from speechmill.networks.whisper.module import Whisper
from speechmill.sampling import SPEECH_RATE
from speechmill.training.calibration import Floats, calibrated, fit_threshold
from speechmill.training.data import Clips, LanguageData
from speechmill.training.hardware import Hardware
from speechmill.training.task import Model

FEWEST_SOUNDS, MOST_SOUNDS, EMBEDDED_SOUNDS = 80, 320, 32
SOUND_SECONDS = 5
BABBLE = 8  # voices at once, which say nothing that can be followed
MOST_EMBEDDINGS = 20_000
# Speech from elsewhere lies nearer the boundary than the corpus's own, and music far beyond it.
EMBEDDED_BENEFIT = 1.5


@torch.no_grad()
def fit_open_set(
    model: Model, data: LanguageData, val_logs: Floats, hardware: Hardware
) -> dict[str, Any]:
    """`val_logs` are the model's log-probabilities for the validation clips."""
    count = min(max(len(data.train), FEWEST_SOUNDS), MOST_SOUNDS)
    sounds = list(made_up_sounds(count, SOUND_SECONDS))
    fitted: dict[str, Any] = {"speech": _speech_by_movement(data, sounds).tolist()}
    confidence = calibrated(val_logs, model.temperature).max(1)
    if isinstance(whisper := model.network, Whisper):
        fitted["languages"] = _language_directions(whisper, data.train, len(model.labels))
        fitted["embedded_speech"] = _speech_by_embedding(whisper, data.train, sounds, hardware)
        confidence = np.empty(len(data.val))
        for at, clip in enumerate(data.val.rows):
            clean = _embeddings(data.val, [at])[:, 0]
            samples = torch.tensor(clip.seconds * SPEECH_RATE)
            confidence[at] = likeness(model, fitted["languages"], clean, samples)[0]
    return fitted | {"threshold": fit_threshold(confidence[val_logs.argmax(1) == data.val.classes])}


def _speech_by_movement(data: LanguageData, sounds: list[Samples]) -> Tensor:
    """Both kinds are also heard in short pieces over a bad channel, and speech over the sounds."""
    torch.manual_seed(0)
    seconds = min(data.frontend.audio.clip_seconds, 2 * SOUND_SECONDS)

    def power(samples: Samples, rate: int) -> Tensor:
        return band_power(torch.tensor(fill(samples, round(seconds * rate)))[None], rate)

    clips = _spread(len(data.train), len(sounds))
    heard = {at: power(data.sound(data.train.rows[at]), data.frontend.rate) for at in set(clips)}
    speech, others = [heard[at] for at in clips], [power(s, SPEECH_RATE) for s in sounds]
    frames = min(speech[0].shape[2], others[0].shape[2])
    speech_power, other_power = (
        _levelled(torch.cat(own)[..., :frames]) for own in (speech, others)
    )
    behind = other_power * 10 ** uniform(other_power, -2.5, -0.7)
    crowds = torch.randint(len(speech), (BABBLE, len(speech) // 2))
    babble = torch.zeros_like(speech_power[: crowds.shape[1]])
    for at, voices in enumerate(crowds):
        babble += speech_power[voices].roll(37 * at, 2) / BABBLE
    clean = movement(speech_power)
    weights = fit_detector(
        torch.cat([clean, movement(_degraded(speech_power + behind))]),
        movement(torch.cat([other_power, _degraded(torch.cat([other_power, babble]))])),
        decay=1e-4,
    )
    # Whatever a corpus sounds like, its own clips count as speech.
    weights[0] += (0.5 - score(weights, clean).quantile(0.04)).relu()
    return weights


def _levelled(power: Tensor) -> Tensor:
    return power / (power.mean((1, 2), keepdim=True) + 1e-12)


def _degraded(power: Tensor) -> Tensor:
    """One to four seconds of each, repeated."""
    lengths = uniform(power, 100, 400).long()
    frames = torch.arange(power.shape[2]) % lengths
    return through_channel(power.gather(2, frames.expand_as(power)), HERTZ, noisy=0.6, narrow=0.4)


def _speech_by_embedding(
    whisper: Whisper, clips: Clips, sounds: list[Samples], hardware: Hardware
) -> Tensor:
    hardware.place(whisper).eval()
    some = ((str(at), own) for at, own in enumerate(sounds[:EMBEDDED_SOUNDS]))
    others = torch.cat([*embeddings_of(whisper, hardware, some)])
    speech = _embeddings(clips, _spread(len(clips), min(len(clips), MOST_SOUNDS))).flatten(0, 1)
    weights = fit_detector(speech, others, decay=1e-3)
    weights[0] += EMBEDDED_BENEFIT
    return weights


def _language_directions(whisper: Whisper, clips: Clips, classes: int) -> Tensor:
    """[features, classes], by ridge regression: about 1 along a clip's own language, else 0."""
    size = whisper.head.linear.in_features
    by_class = np.argsort(clips.classes, kind="stable")
    chosen = by_class[_spread(len(clips), min(len(clips), MOST_EMBEDDINGS))].tolist()
    inputs = standardised(whisper.head, _embeddings(clips, chosen))
    targets = functional.one_hot(torch.from_numpy(clips.classes[chosen]), classes).float()
    # Each class counts equally, or a small one would never come near 1.
    shares = (targets @ (1 / (targets.sum(0) * classes).clamp(min=1)))[:, None] / inputs.shape[1]
    squares = sum((view * shares).T @ view for view in inputs.unbind(1))
    products = (inputs.sum(1) * shares).T @ (targets - 1 / classes)
    directions: Tensor = torch.linalg.solve(squares + torch.eye(size), products)
    return directions.mul_(size**0.5)


def _embeddings(clips: Clips, indices: Sequence[int]) -> Tensor:
    """[clips, views, features]."""
    return torch.from_numpy(np.stack([clips.embeddings(index) for index in indices]))


def _spread(total: int, count: int) -> list[int]:
    return [at * total // count for at in range(count)]
