"""Smooths the verdicts on short, overlapping windows into runs of one answer.

It reads the windows as they come, and holds only the latest few, so a stream may be endless.
"""

from collections.abc import Callable, Iterable, Iterator
from itertools import batched
from typing import NamedTuple

import numpy as np

from speechmill.audio.samples import Samples
from speechmill.inference.listener import Verdict
from speechmill.inference.tally import Tally
from speechmill.training.calibration import Floats

# A state is a language's number, or one of these two, whose columns come last in a row of costs.
UNKNOWN, NO_SPEECH = -2, -1
# Costs, in nats.
CHANGE = 6.0  # of a change of state
WRONGLY_KNOWN = 2.5  # of a window that was misjudged as a known or an unknown language
WRONGLY_SPEECH = 4.0  # of a window that was misjudged as speech or not
LEAST_SOUND = 0.4  # a window with a smaller share of sound counts as no speech
DOUBT = 0.01  # added to each probability, so that no one window decides much
STEPS = 3  # how many windows start within the length of one
HELD_BACK = 20  # windows, whose states may still change
AGREEING = 2  # windows in a row that make a change in a live stream certain
AGREEING_ON_UNKNOWN = 5  # more, because the windows that span any change are doubtful too


class Pace(NamedTuple):
    """How a recording is listened to."""

    window: float  # seconds
    is_live: bool  # whether a change is decided at once, without hindsight

    @property
    def hop(self) -> float:
        return self.window / STEPS


RECORDED = Pace(window=5, is_live=False)
LIVE = Pace(window=3, is_live=True)


class Heard(NamedTuple):
    """Where a window ends, in seconds, and its verdict, or None if it is silent."""

    end: float
    verdict: Verdict | None


class Run(NamedTuple):
    """A stretch of one state, with the sums over its windows."""

    state: int
    start: float
    end: float
    tally: Tally


def heard_sparingly(
    windows: Iterator[tuple[float, Samples]], hear: Callable[[float, Samples], Heard]
) -> Iterator[Heard]:
    """Yield a verdict for every window, but hear only those that lie end to end.

    The windows between two of those are heard only if the two differ, to place the change.
    Otherwise they take the nearer one's verdict.
    """
    before = hear(*next(windows))
    yield before
    for *between, last in batched(windows, STEPS):
        after = hear(*last)
        for end, samples in between:
            if _likeliest(before.verdict) != _likeliest(after.verdict):
                yield hear(end, samples)
            else:
                nearer = before if end - before.end < after.end - end else after
                yield Heard(end, nearer.verdict)
        yield after
        before = after


def runs(heard: Iterable[Heard], classes: int, threshold: float, pace: Pace) -> Iterator[Run]:
    """Yield runs that cover the recording, each when it has ended.

    A live run comes in two parts: its opening, as soon as that is decided, and later the rest.
    """
    run = None
    last_end = 0.0
    for state, window, is_news in _decided(heard, classes, threshold, pace.is_live):
        if run is None:
            run = Run(state, 0.0, 0.0, Tally())
        elif state != run.state:
            if run.end > run.start:
                yield run
            run = Run(state, run.end, run.end, Tally())
        # A window speaks for the hop in its middle.
        end = max(run.end, window.end - (pace.window - pace.hop) / 2)
        run = run._replace(end=end, tally=run.tally + Tally.of(window.verdict))
        last_end = window.end
        if is_news:
            yield run
            run = run._replace(start=run.end)
    assert run  # there is always a window
    yield run._replace(end=last_end)


def _decided(
    heard: Iterable[Heard], classes: int, threshold: float, is_live: bool
) -> Iterator[tuple[int, Heard, bool]]:
    """Yield each window after its state, once that is decided, and whether it is a live change.

    The states are those on the cheapest path through the costs, as in Viterbi's algorithm.
    """
    current: int | None = None  # the state of the last window that was decided
    waiting: list[Heard] = []
    costs: list[Floats] = []
    path: list[int] = []
    for latest in heard:
        waiting.append(latest)
        costs.append(_costs(latest.verdict, classes, threshold))
        totals = _totals(costs, current)
        newcomer = _newcomer(costs, current) if is_live else None
        last = _cheapest(totals[-1]) if newcomer is None else newcomer
        path = _path_to(last, totals)
        decided = len(waiting) - HELD_BACK if newcomer is None else len(waiting)
        for _ in range(decided):
            before, current = current, path.pop(0)
            del costs[0]
            window = waiting.pop(0)
            # A change that no windows agreed on is announced when hindsight has decided it.
            is_news = current != before if newcomer is None else not waiting
            yield current, window, is_live and is_news
    for state, window in zip(path, waiting, strict=True):
        yield state, window, False


def _newcomer(costs: list[Floats], current: int | None) -> int | None:
    """Return the new state that the latest windows of a live stream agree on, if there is one."""
    state = _cheapest(costs[-1])
    needed = AGREEING_ON_UNKNOWN if state == UNKNOWN else AGREEING
    latest = [_cheapest(row) for row in costs[-needed:]]
    return state if state != current and latest == [state] * needed else None


def _likeliest(verdict: Verdict | None) -> int:
    """Return a window's likeliest language, or NO_SPEECH."""
    if verdict and verdict.is_speech and verdict.sounding >= LEAST_SOUND:
        return int(verdict.probabilities.argmax())
    return NO_SPEECH


def _costs(verdict: Verdict | None, classes: int, threshold: float) -> Floats:
    """Return the cost of each state for one window: the languages, then UNKNOWN and NO_SPEECH."""
    if not verdict or _likeliest(verdict) == NO_SPEECH:
        return np.append(np.full(classes + 1, WRONGLY_SPEECH), 0)
    logs = np.log(verdict.probabilities + DOUBT)
    languages = logs.max() - logs
    if verdict.confidence >= threshold:
        return np.append(languages, [WRONGLY_KNOWN, WRONGLY_SPEECH])
    return np.append(languages + WRONGLY_KNOWN, [0.0, WRONGLY_SPEECH])


def _cheapest(row: Floats) -> int:
    """Return the state that has the least cost in a row."""
    states = [*range(len(row) - 2), UNKNOWN, NO_SPEECH]
    return states[int(row.argmin())]


def _totals(costs: list[Floats], current: int | None) -> list[Floats]:
    """Return for each window the least cost of reaching each state, from the `current` one."""
    before: Floats = np.full(len(costs[0]), CHANGE)
    if current is not None:
        before[current] = 0
    totals = []
    for row in costs:
        before = np.minimum(before, before.min() + CHANGE) + row
        totals.append(before)
    return totals


def _path_to(last: int, totals: list[Floats]) -> list[int]:
    """Return each window's state on the cheapest path that ends in the state `last`."""
    path = [last]
    for row in reversed(totals[:-1]):
        stays = row[path[-1]] <= row.min() + CHANGE
        path.append(path[-1] if stays else _cheapest(row))
    return path[::-1]
