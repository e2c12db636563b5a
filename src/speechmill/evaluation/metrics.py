"""Scores for language identification, from saved probabilities."""

import math
from itertools import compress
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from speechmill.evaluation.breakdown import by_value
from speechmill.evaluation.probabilities import Probabilities
from speechmill.evaluation.uncertainty import accuracy_interval, numbered, wilson_interval
from speechmill.prepare.own_columns import OwnColumns
from speechmill.training.calibration import Floats, ranked

POINTS = (1000, 400, 160)  # the contest's, for a right first, second and third guess
Truth = NDArray[np.int64]  # the number of each clip's true language


def scores_of(result: Probabilities, columns: OwnColumns | None = None) -> dict[str, Any]:
    """Return one split's part of `metrics.json`, with a score for each value of the `columns`."""
    answered = result.truth >= 0
    scores: dict[str, Any] = {"predicted": len(answered)}
    if answered.any():
        speakers = np.array(result.speakers)[answered]
        scores |= measure(result.values[answered], result.truth[answered], result.labels, speakers)
        scores["speakers_are"] = result.speakers_are
        scored = list(compress(result.clips, answered))
        if columns and (count := columns.model_labelled(scored)):
            scores["model_labelled"] = count
    if result.conditions:
        scores["conditions"] = by_condition(result)
    column_scores = by_column(result, columns) if columns else {}
    if column_scores:
        scores["columns"] = column_scores
    if result.unseen.any():
        scores["open_set"] = open_set(result)
    return scores


def by_condition(result: Probabilities) -> dict[str, Any]:
    """Score the clips that were heard again: as they are, and in each condition."""
    chosen = result.stressed
    heard = {"whole": (result.values[chosen], result.confidence[chosen])}
    for at, name in enumerate(result.conditions):
        heard[name] = result.stressed_values[:, at], result.stressed_confidence[:, at]
    scores = {}
    for name, (values, confidence) in heard.items():
        right = values.argmax(1) == result.truth[chosen]
        declined = confidence < result.threshold
        scores[name] = _accuracy(right, np.array(result.speakers)[chosen]) | {
            "declined": float(declined.mean()),
            "named_wrongly": float((~right & ~declined).mean()),
        }
    return scores


def by_column(result: Probabilities, columns: OwnColumns) -> dict[str, Any]:
    """Score the clips that have each value of each of the user's own columns."""
    answered = np.flatnonzero(result.truth >= 0)
    right = result.right[answered]
    speakers = np.array(result.speakers)[answered]
    scores = {}
    for name, cells in columns.cells([result.clips[at] for at in answered]).items():
        if places := by_value(cells):
            scores[name] = {
                value: _accuracy(right[positions], speakers[positions])
                for value, positions in places.items()
            }
    return scores


def _accuracy(right: NDArray[np.bool_], speakers: ArrayLike) -> dict[str, Any]:
    """Return the count of clips, the accuracy and its 95 % interval, as in `metrics.json`."""
    return {
        "clips": len(right),
        "accuracy": float(right.mean()),
        "accuracy_interval": accuracy_interval(right, speakers),
    }


def open_set(result: Probabilities) -> dict[str, Any]:
    """Score how well the model declines the languages that it was not trained on."""
    known = result.truth >= 0
    declined = result.confidence < result.threshold
    known_confidence = np.sort(result.confidence[known])
    unseen_confidence = result.confidence[result.unseen]
    scores: dict[str, Any] = {
        "threshold": result.threshold if math.isfinite(result.threshold) else None,
        "unseen_clips": len(unseen_confidence),
        "unseen_declined": float(declined[result.unseen].mean()),
        "known_declined": None,
        "known_named_rightly": None,
        "auroc": None,
    }
    if len(known_confidence):
        scores["known_declined"] = float(declined[known].mean())
        scores["known_named_rightly"] = float((result.right & ~declined)[known].mean())
        # For each unseen clip, how many known ones the model is less sure of. A tie counts half.
        below = np.searchsorted(known_confidence, unseen_confidence)
        below_or_tied = np.searchsorted(known_confidence, unseen_confidence, "right")
        less_sure = (below + below_or_tied) / 2
        scores["auroc"] = float(1 - less_sure.mean() / len(known_confidence))
    return scores


def measure(
    values: Floats, truth: Truth, labels: list[str], speakers: ArrayLike | None = None
) -> dict[str, Any]:
    """Score clips that all have an answer. With no `speakers`, no two clips share a speaker."""
    order = ranked(values)
    hits = [int((ids == truth).sum()) for ids in order.T[: len(POINTS)]]
    confusion = np.zeros((len(labels), len(labels)), int)
    np.add.at(confusion, (truth, order[:, 0]), 1)
    # For each language, how many clips were named rightly, are in it, and were taken for it.
    right = confusion.diagonal()
    spoken = confusion.sum(1)
    guessed = confusion.sum(0)
    voices = numbered(range(len(truth)) if speakers is None else speakers)
    present = spoken > 0
    chance = 1 / len(labels)
    class_mean = float((right[present] / spoken[present]).mean())
    # By the mean over classes, since always guessing the largest would beat chance otherwise.
    surely_above = wilson_interval(class_mean * len(truth), len(truth))[0]
    return _accuracy(order[:, 0] == truth, voices) | {
        "class_mean": class_mean,
        "macro_f1": float((2 * right[present] / (spoken + guessed)[present]).mean()),
        "never_recognised": [labels[at] for at in np.flatnonzero(present & (right == 0))],
        "speakers": int(voices.max()) + 1,
        "near_chance": surely_above <= chance + min(chance / 2, 0.1),
        "top3": sum(hits) / len(truth),
        "score": sum(points * count for points, count in zip(POINTS, hits, strict=False)),
        "max_score": POINTS[0] * len(truth),
        "cavg": average_cost(values, truth),
        "eer": equal_error_rate(values, truth),
        "languages": {
            label: {
                "clips": int(spoken[at]),
                "precision": right[at] / guessed[at] if guessed[at] else None,
                "recall": right[at] / spoken[at] if spoken[at] else None,
            }
            for at, label in enumerate(labels)
        },
        "confusion": confusion.tolist(),
    }


def average_cost(values: Floats, truth: Truth) -> float | None:
    """Return NIST's Cavg, with equal costs and a target prior of 0.5, over the languages present.

    It is None if fewer than two are.
    """
    present = np.unique(truth)
    if len(present) < 2:
        return None
    # A likelihood ratio above 1 against the mean of the other languages.
    accepted = values[:, present] > 1 / values.shape[1]
    rates = np.array([accepted[truth == label].mean(0) for label in present])  # [spoken, target]
    false_alarms = (rates.sum(0) - rates.diagonal()) / (len(present) - 1)
    return float(((1 - rates.diagonal() + false_alarms) / 2).mean())


def equal_error_rate(values: Floats, truth: Truth) -> float:
    """Return the rate at which misses equal false alarms, with each (clip, language) a trial."""
    is_target = np.arange(values.shape[1]) == truth[:, None]
    targets, others = np.sort(values[is_target]), np.sort(values[~is_target])
    thresholds = np.append(np.unique(values), np.inf)
    misses = np.searchsorted(targets, thresholds) / len(targets)
    false_alarms = 1 - np.searchsorted(others, thresholds) / len(others)
    return float(np.interp(0, misses - false_alarms, misses))
