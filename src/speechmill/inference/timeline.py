"""Smooths the verdicts on short, overlapping windows into runs of one answer."""

from collections.abc import Iterator, Sequence
from itertools import groupby

import numpy as np

from speechmill.inference.classifier import Verdict
from speechmill.training.calibration import Floats

WINDOW = 4.5  # seconds
# A state is a language's number, or one of these two, whose columns come last in a table of costs.
UNKNOWN, NO_SPEECH = -2, -1
# Costs, in nats.
CHANGE = 6.0  # of a change of state
WRONGLY_KNOWN = 2.5  # of a window that was misjudged as a known or an unknown language
WRONGLY_SPEECH = 4.0  # of a window that was misjudged as speech or not
LEAST_SOUND = 0.4  # a window with a smaller share of sound counts as no speech
DOUBT = 0.01  # added to each probability, so that no one window decides much


def runs(
    verdicts: Sequence[Verdict | None], classes: int, threshold: float
) -> Iterator[tuple[int, int, int]]:
    """Yield each run's state, its first window, and the window after its last.

    A verdict of None stands for a silent window.
    """
    costs = np.array([_costs(verdict, classes, threshold) for verdict in verdicts])
    first = 0
    for column, windows in groupby(_cheapest_path(costs)):
        last = first + len(list(windows))
        state = column if column < classes else column - classes - 2  # UNKNOWN or NO_SPEECH
        yield state, first, last
        first = last


def _costs(verdict: Verdict | None, classes: int, threshold: float) -> Floats:
    """Return the cost of each state for one window: the languages, then UNKNOWN and NO_SPEECH."""
    if not (verdict and verdict.is_speech and verdict.sounding >= LEAST_SOUND):
        return np.append(np.full(classes + 1, WRONGLY_SPEECH), 0)
    logs = np.log(verdict.probabilities + DOUBT)
    languages = logs.max() - logs
    if verdict.confidence >= threshold:
        return np.append(languages, [WRONGLY_KNOWN, WRONGLY_SPEECH])
    return np.append(languages + WRONGLY_KNOWN, [0.0, WRONGLY_SPEECH])


def _cheapest_path(costs: Floats) -> list[int]:
    """Return each window's state on the cheapest path through costs [windows, states].

    This is Viterbi's algorithm.
    """
    totals = costs[0]
    came_from = []
    for row in costs[1:]:
        stays = totals <= totals.min() + CHANGE
        came_from.append(np.where(stays, np.arange(len(totals)), totals.argmin()))
        totals = np.minimum(totals, totals.min() + CHANGE) + row
    path = [int(totals.argmin())]
    for earlier in reversed(came_from):
        path.append(int(earlier[path[-1]]))
    return path[::-1]
