"""Scores for language identification, from saved probabilities."""

import math
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from speechmill.evaluation.probabilities import Probabilities, ranked
from speechmill.training.calibration import Floats

POINTS = (1000, 400, 160)
Z = 1.959964
Truth = NDArray[np.int64]


def scores_of(result: Probabilities) -> dict[str, Any]:
    """One split's part of `metrics.json`."""
    answered = result.truth >= 0
    scores: dict[str, Any] = {"predicted": len(answered)}
    if answered.any():
        speakers = np.array(result.speakers)[answered]
        scores |= measure(result.values[answered], result.truth[answered], result.labels, speakers)
    if result.unseen.any():
        scores["open_set"] = open_set(result)
    return scores


def open_set(result: Probabilities) -> dict[str, Any]:
    known, declined = result.truth >= 0, result.confidence < result.threshold
    right = result.values.argmax(1) == result.truth
    ours, theirs = np.sort(result.confidence[known]), result.confidence[result.unseen]
    below = (np.searchsorted(ours, theirs) + np.searchsorted(ours, theirs, "right")) / 2
    return {
        "threshold": result.threshold if math.isfinite(result.threshold) else None,
        "unseen_clips": len(theirs),
        "unseen_declined": float(declined[result.unseen].mean()),
        "known_declined": float(declined[known].mean()) if len(ours) else None,
        "known_named_rightly": float((right & ~declined)[known].mean()) if len(ours) else None,
        "auroc": float(1 - below.mean() / len(ours)) if len(ours) else None,
    }


def measure(
    values: Floats, truth: Truth, labels: list[str], speakers: ArrayLike | None = None
) -> dict[str, Any]:
    """With no `speakers`, each clip has its own."""
    order = ranked(values)
    hits = [int((ids == truth).sum()) for ids in order.T[: len(POINTS)]]
    confusion = np.zeros((len(labels), len(labels)), int)
    np.add.at(confusion, (truth, order[:, 0]), 1)
    right, spoken, guessed = confusion.diagonal(), confusion.sum(1), confusion.sum(0)
    voices = np.unique(range(len(truth)) if speakers is None else speakers, return_inverse=True)[1]
    worth, chance = independent_clips(order[:, 0] == truth, voices), 1 / len(labels)
    return {
        "clips": len(truth),
        "accuracy": hits[0] / len(truth),
        "accuracy_interval": wilson_interval(hits[0] / len(truth) * worth, worth),
        "speakers": int(voices.max()) + 1,
        "near_chance": wilson_interval(hits[0], len(truth))[0] <= chance + min(chance / 2, 0.1),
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


def independent_clips(right: NDArray[np.bool_], speakers: NDArray[np.intp]) -> float:
    """How many independent clips these are worth, by Korn and Graubard (1998).

    It is never less than if each speaker's clips were all right or all wrong together.
    """
    sizes, share = np.bincount(speakers), right.mean()
    least = len(right) ** 2 / np.square(sizes).sum()
    if least == len(right) or len(sizes) < 2 or share in (0, 1):
        return float(least)
    from scipy.special import stdtrit  # it is slow to import

    errors = np.square(np.bincount(speakers, right - share)).sum() / len(right) ** 2
    variance = errors * len(sizes) / (len(sizes) - 1)
    worth = min(len(right), share * (1 - share) / max(variance, 1e-12))
    return float(max(least, worth * (Z / stdtrit(len(sizes) - 1, 0.975)) ** 2))


def wilson_interval(right: float, total: float, z: float = Z) -> tuple[float, float]:
    """The 95 % interval for an accuracy over independent trials."""
    centre = (right + z * z / 2) / (total + z * z)
    half = z * math.sqrt(max(0, right * (total - right)) / total + z * z / 4) / (total + z * z)
    return max(0.0, centre - half), min(1.0, centre + half)


def average_cost(values: Floats, truth: Truth) -> float | None:
    """NIST's Cavg with equal costs and a target prior of 0.5, over the languages present."""
    present = np.unique(truth)
    if len(present) < 2:
        return None
    # A likelihood ratio above 1 against the mean of the other languages.
    accepted = values[:, present] > 1 / values.shape[1]
    rates = np.array([accepted[truth == label].mean(0) for label in present])  # [spoken, target]
    false_alarms = (rates.sum(0) - rates.diagonal()) / (len(present) - 1)
    return float(((1 - rates.diagonal() + false_alarms) / 2).mean())


def equal_error_rate(values: Floats, truth: Truth) -> float:
    """Where misses equal false alarms, with every (clip, language) as a trial."""
    is_target = np.arange(values.shape[1]) == truth[:, None]
    targets, others = np.sort(values[is_target]), np.sort(values[~is_target])
    thresholds = np.append(np.unique(values), np.inf)
    misses = np.searchsorted(targets, thresholds) / len(targets)
    false_alarms = 1 - np.searchsorted(others, thresholds) / len(others)
    return float(np.interp(0, misses - false_alarms, misses))
