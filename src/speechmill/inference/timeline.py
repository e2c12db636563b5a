"""Smooths the verdicts on short, overlapping windows into runs of one answer."""

from collections.abc import Iterator, Sequence
from itertools import groupby

import numpy as np

from speechmill.inference.classifier import Verdict
from speechmill.training.calibration import Floats

WINDOW = 4.5  # seconds
UNKNOWN, NO_SPEECH = -2, -1  # the states after the languages
# In nats: a change of state; a window that is misjudged as known or unknown, or as speech or not.
CHANGE, WRONGLY_KNOWN, WRONGLY_SPEECH = 6.0, 2.5, 4.0
LEAST_SOUND = 0.4  # of a window
DOUBT = 0.01  # added to each probability, so that no one window decides much


def runs(
    verdicts: Sequence[Verdict | None], classes: int, threshold: float
) -> Iterator[tuple[int, int, int]]:
    """Each run's state, its first window and the one after its last. None is a silent window."""
    costs = np.array([_costs(verdict, classes, threshold) for verdict in verdicts])
    first = 0
    for state, own in groupby(_cheapest_path(costs)):
        last = first + len(list(own))
        yield state if state < classes else state - classes - 2, first, last
        first = last


def _costs(verdict: Verdict | None, classes: int, threshold: float) -> Floats:
    if not (verdict and verdict.is_speech and verdict.sounding >= LEAST_SOUND):
        return np.append(np.full(classes + 1, WRONGLY_SPEECH), 0)
    logs, known = np.log(verdict.probabilities + DOUBT), verdict.confidence >= threshold
    languages = logs.max() - logs + WRONGLY_KNOWN * (not known)
    return np.append(languages, [WRONGLY_KNOWN * known, WRONGLY_SPEECH])


def _cheapest_path(costs: Floats) -> list[int]:
    """Viterbi's algorithm, for costs [windows, states]."""
    totals, came_from = costs[0], []
    for row in costs[1:]:
        stays = totals <= totals.min() + CHANGE
        came_from.append(np.where(stays, np.arange(len(totals)), totals.argmin()))
        totals = np.minimum(totals, totals.min() + CHANGE) + row
    path = [int(totals.argmin())]
    for earlier in reversed(came_from):
        path.append(int(earlier[path[-1]]))
    return path[::-1]
