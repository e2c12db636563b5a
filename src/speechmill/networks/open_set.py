"""Fits what lets a trained model say "unknown language". Test clips have no say."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from speechmill.config.sampling import SPEECH_RATE
from speechmill.networks.judge import likeness, standardised
from speechmill.networks.whisper.module import Whisper
from speechmill.training.calibration import Floats, calibrated, fit_threshold
from speechmill.training.data import Clips, LanguageData
from speechmill.training.task import Model

MOST_EMBEDDINGS = 20_000


@torch.no_grad()
def fit_open_set(model: Model, data: LanguageData, val_logs: Floats) -> dict[str, Any]:
    """`val_logs` are the model's log-probabilities for the validation clips."""
    fitted: dict[str, Any] = {}
    confidence = calibrated(val_logs, model.temperature).max(1)
    # However sure a model was of its few validation voices, this probability is an answer.
    highest = (1 + 1 / len(model.labels)) / 2
    if isinstance(whisper := model.network, Whisper):
        fitted["languages"] = _language_directions(whisper, data.train, len(model.labels))
        confidence, highest = np.empty(len(data.val)), np.inf
        for at, clip in enumerate(data.val.rows):
            clean = _embeddings(data.val, [at])[:, 0]
            samples = torch.tensor(clip.seconds * SPEECH_RATE)
            confidence[at] = likeness(model, fitted["languages"], clean, samples)[0]
    threshold = fit_threshold(confidence[val_logs.argmax(1) == data.val.classes])
    return fitted | {"threshold": min(threshold, highest)}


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
