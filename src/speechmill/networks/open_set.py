"""Fits what lets a trained model say "unknown language". Test clips have no say."""

from typing import Any

import numpy as np
import torch
from torch import Tensor

from speechmill.config.sampling import SPEECH_RATE
from speechmill.networks.judge import likeness, standardised
from speechmill.networks.whisper.recipe import WhisperTask
from speechmill.networks.whisper.ridge import class_targets, ridge
from speechmill.training.calibration import calibrated, fit_threshold
from speechmill.training.hardware import Hardware
from speechmill.training.language import LanguageTask
from speechmill.training.task import Batches, Model


def fit_open_set(
    model: Model, task: LanguageTask, batches: Batches, hardware: Hardware
) -> dict[str, Any]:
    """Return a model's `open_set`: its `threshold`, and for Whisper the `languages`' directions.

    Below the threshold of confidence, the model names no language.
    """
    fitted: dict[str, Any] = {}
    val_logs = task.val_logs(batches, hardware)
    if isinstance(task, WhisperTask):
        languages = fitted["languages"] = _language_directions(task)
        samples = torch.tensor([clip.seconds * SPEECH_RATE for clip in task.val.rows])
        embeddings = task.val_embeddings(batches, hardware)
        confidence = likeness(model, languages, embeddings, samples).numpy()
        highest_threshold = np.inf
    else:
        confidence = calibrated(val_logs, model.temperature).max(1)
        # However sure a model was of its few validation voices, a probability halfway from
        # chance to certainty is an answer.
        highest_threshold = (1 + 1 / len(model.labels)) / 2
    is_right = val_logs.argmax(1) == task.val.classes
    threshold = fit_threshold(confidence[is_right])
    return fitted | {"threshold": min(threshold, highest_threshold)}


def _language_directions(task: WhisperTask) -> Tensor:
    """Fit a direction for each language, and return them as [features, classes].

    A clip's embedding measures about 1 along the direction of its language, and 0 along the rest.
    """
    inputs = standardised(task.whisper.head, task.sampled_embeddings())
    targets, weights = class_targets(task.train.classes[task.sampled], len(task.labels))
    directions = ridge(inputs, targets[:, None], weights, penalty=1)
    return directions.mul_(inputs.shape[2] ** 0.5)
