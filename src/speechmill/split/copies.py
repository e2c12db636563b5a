"""Finds the clips that hold the same stretch of sound, unless many unrelated recordings hold it."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from speechmill.audio.landmarks import FRAMES_A_SECOND, MOMENTS
from speechmill.corpus.clips import Copy
from speechmill.corpus.names import recording_of
from speechmill.prepare.traits import read_names
from speechmill.split.common_stretches import OWN_SHARE, common_landmarks
from speechmill.split.matches import LANE, Comparison, Matcher, Numbers

FEWEST_AGREEING, LEAST_SHARE = 4, 0.3  # of the landmarks where the two clips overlap
FEWEST_DIFFERING = 8  # landmarks in a row, about two seconds, that make a stretch another sound


class Shared(NamedTuple):
    copies: list[Copy]
    common: list[str]  # the clips that hold little but a common stretch, such as a jingle


def find_copies(traits: Sequence[Path]) -> Shared:
    matcher = Matcher(traits)
    proposals, sounds = _matched(matcher)
    if not len(proposals):
        return Shared([], [])
    names = read_names(traits)
    common, mostly_common = _common(matcher, sounds, names)

    shared: dict[tuple[int, int], float] = {}
    for comparison in matcher.compare(proposals):
        for one, other, seconds in _agreements(matcher, comparison, common):
            shared[one, other] = max(seconds, shared.get((one, other), 0))
    copies = []
    for (one, other), seconds in shared.items():
        share = seconds / float(min(matcher.seconds[one], matcher.seconds[other]))
        first, second = sorted([names[one], names[other]])
        copies.append(Copy(first, second, round(seconds, 2), round(share, 2)))
    return Shared(sorted(copies), sorted(mostly_common))


def _common(
    matcher: Matcher, sounds: Numbers, names: list[str]
) -> tuple[NDArray[np.bool_], list[str]]:
    """Which landmarks lie in a common stretch, and the clips that have few others."""
    _, recordings = np.unique(list(map(recording_of, names)), return_inverse=True)
    # Most recordings match no other, and leaving them out saves most of the memory.
    matched = (np.bincount(sounds) > 1)[sounds]
    involved = np.isin(recordings, recordings[matcher.places[matched] // LANE])
    chosen = np.flatnonzero(np.repeat(involved, matcher.counts))
    clips = matcher.places[chosen] // LANE
    _, renumbered = np.unique(sounds[chosen], return_inverse=True)

    common = np.zeros(len(sounds), bool)
    common[chosen] = common_landmarks(renumbered, clips, recordings[clips])
    common_counts = np.bincount(clips[common[chosen]], minlength=len(names))
    mostly = np.flatnonzero(common_counts > (1 - OWN_SHARE) * matcher.counts)
    return common, [names[at] for at in mostly]


def _matched(matcher: Matcher) -> tuple[Numbers, Numbers]:
    """The proposals with a few landmarks that agree, and a number for each landmark's sound.

    That number is the first landmark that it matches, directly or through others.
    """
    kept, earliest = [np.zeros(0, np.int64)], np.arange(len(matcher.places))
    for comparison in matcher.compare(matcher.proposals()):
        enough = comparison.tally(comparison.agrees) >= FEWEST_AGREEING
        kept.append(comparison.proposals[enough])
        matches = comparison.agrees & enough[comparison.proposal]
        np.minimum.at(earliest, comparison.other[matches], comparison.own[matches])
    while not np.array_equal(earliest, earliest[earliest]):
        earliest = earliest[earliest]
    return np.concatenate(kept), earliest


def _agreements(
    matcher: Matcher, comparison: Comparison, common: NDArray[np.bool_]
) -> Iterator[tuple[int, int, float]]:
    """Each two clips that agree well enough outside common stretches, and for how many seconds."""
    counted = ~(common[comparison.own] | (comparison.agrees & common[comparison.other]))
    agrees = comparison.agrees & counted
    needed = np.maximum(FEWEST_AGREEING, LEAST_SHARE * comparison.tally(counted))
    times = matcher.places[comparison.own] % LANE / FRAMES_A_SECOND
    bounds = comparison.proposal.searchsorted(np.arange(len(comparison.proposals) + 1))
    for at in np.flatnonzero(comparison.tally(agrees) >= needed).tolist():
        one, other = int(comparison.first[at]), int(comparison.second[at])
        lag = comparison.shift[at] / FRAMES_A_SECOND
        start, end = max(0, -lag), min(matcher.seconds[one], matcher.seconds[other] - lag)
        own = slice(bounds[at], bounds[at + 1])
        yield one, other, _seconds_that_agree(times[own], agrees[own], start, end)


def _seconds_that_agree(
    times: NDArray[np.float64], agrees: NDArray[np.bool_], start: float, end: float
) -> float:
    """Of an overlap, given its landmarks: all but the long stretches in which none agrees."""
    positions = np.concatenate([[-1], np.flatnonzero(agrees), [len(agrees)]])
    differing = np.diff(positions) - 1
    # A landmark stands for the sound that follows it.
    gap_starts = np.append(start, times[agrees] + MOMENTS[-1] / FRAMES_A_SECOND)
    gap_ends = np.append(times[agrees], end)
    return float(end - start - (gap_ends - gap_starts)[differing >= FEWEST_DIFFERING].sum())
