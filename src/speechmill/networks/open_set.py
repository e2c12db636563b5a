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

MOST_EMBEDDINGS = 20_000  # training clips that the languages' directions are fitted on


@torch.no_grad()
def fit_open_set(model: Model, data: LanguageData, val_logs: Floats) -> dict[str, Any]:
    """Return a model's `open_set`: its `threshold`, and for Whisper the `languages`' directions.

    Below the threshold of confidence, the model names no language. `val_logs` are the model's
    log-probabilities for the validation clips.
    """
    fitted: dict[str, Any] = {}
    if isinstance(model.network, Whisper):
        fitted["languages"] = _language_directions(model.network, data.train, len(model.labels))
        confidence = _likenesses(model, fitted["languages"], data.val)
        highest_threshold = np.inf
    else:
        confidence = calibrated(val_logs, model.temperature).max(1)
        # However sure a model was of its few validation voices, a probability halfway from
        # chance to certainty is an answer.
        highest_threshold = (1 + 1 / len(model.labels)) / 2
    is_right = val_logs.argmax(1) == data.val.classes
    threshold = fit_threshold(confidence[is_right])
    return fitted | {"threshold": min(threshold, highest_threshold)}


def _likenesses(model: Model, languages: Tensor, clips: Clips) -> Floats:
    """Return each clip's likeness to the nearest language, which is Whisper's confidence."""
    values = np.empty(len(clips))
    for index, clip in enumerate(clips.rows):
        clean = _embeddings(clips, [index])[:, 0]
        samples = torch.tensor(clip.seconds * SPEECH_RATE)
        values[index] = likeness(model, languages, clean, samples)[0]
    return values


def _language_directions(whisper: Whisper, clips: Clips, classes: int) -> Tensor:
    """Fit a direction for each language by ridge regression, and return [features, classes].

    A clip's embedding measures about 1 along the direction of its language, and 0 along the rest.
    """
    size = whisper.head.linear.in_features
    by_class = np.argsort(clips.classes, kind="stable")
    chosen = by_class[_spread(len(clips), min(len(clips), MOST_EMBEDDINGS))].tolist()
    inputs = standardised(whisper.head, _embeddings(clips, chosen))
    targets = functional.one_hot(torch.from_numpy(clips.classes[chosen]), classes).float()
    # Each class counts equally, or a small one would never come near 1.
    class_weights = 1 / (targets.sum(0) * classes).clamp(min=1)
    views = inputs.shape[1]
    weights = (targets @ class_weights)[:, None] / views  # of each view of each clip
    gram = sum((view * weights).T @ view for view in inputs.unbind(1))
    products = (inputs.sum(1) * weights).T @ (targets - 1 / classes)
    directions: Tensor = torch.linalg.solve(gram + torch.eye(size), products)
    return directions.mul_(size**0.5)


def _embeddings(clips: Clips, indices: Sequence[int]) -> Tensor:
    """Return the stored embeddings of those clips, as [clips, views, features]."""
    return torch.from_numpy(np.stack([clips.embeddings(index) for index in indices]))


def _spread(total: int, count: int) -> list[int]:
    """Return `count` indices that are evenly spread below `total`."""
    return [at * total // count for at in range(count)]
