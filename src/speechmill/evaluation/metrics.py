"""Scores for language identification, from saved probabilities."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from speechmill.evaluation.probabilities import ranked
from speechmill.training.calibration import Floats

POINTS = (1000, 400, 160)
Truth = NDArray[np.int64]


def measure(values: Floats, truth: Truth, labels: list[str]) -> dict[str, Any]:
    order = ranked(values)
    hits = [int((ids == truth).sum()) for ids in order.T[: len(POINTS)]]
    confusion = np.zeros((len(labels), len(labels)), int)
    np.add.at(confusion, (truth, order[:, 0]), 1)
    right, spoken, guessed = confusion.diagonal(), confusion.sum(1), confusion.sum(0)
    interval, chance = wilson_interval(hits[0], len(truth)), 1 / len(labels)
    return {
        "clips": len(truth),
        "accuracy": hits[0] / len(truth),
        "accuracy_interval": interval,
        "near_chance": interval[0] <= chance + min(chance / 2, 0.1),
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


def wilson_interval(right: int, total: int, z: float = 1.959964) -> tuple[float, float]:
    """The 95 % interval for an accuracy, taking clips to be independent."""
    centre = (right + z * z / 2) / (total + z * z)
    half = z * math.sqrt(right * (total - right) / total + z * z / 4) / (total + z * z)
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
