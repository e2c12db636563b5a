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

# Two clips are copies if both of these hold for the landmarks where they overlap.
FEWEST_AGREEING = 4
LEAST_SHARE = 0.3  # that agree
FEWEST_DIFFERING = 8  # landmarks in a row, about two seconds, that make a stretch another sound


class Shared(NamedTuple):
    """The sound that clips share: pairs of copies, and stretches that many recordings hold."""

    copies: list[Copy]
    common: list[str]  # the clips that hold little but a common stretch, such as a jingle


def find_copies(traits: Sequence[Path]) -> Shared:
    """Return the pairs of clips that share sound, and the clips that are mostly a jingle.

    `traits` has the files in which decoding wrote the clips' landmarks.
    """
    matcher = Matcher(traits)
    proposals, sounds = _matched(matcher)
    if not len(proposals):
        return Shared([], [])
    names = read_names(traits)
    common, mostly_common = _common(matcher, sounds, names)

    shared: dict[tuple[int, int], float] = {}  # seconds, at the shift where a pair shares most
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
    """Return which landmarks lie in a common stretch, and the clips that have few others."""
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
    """Return the proposals in which enough landmarks agree, and a number for each landmark.

    That number stands for the landmark's sound. It is the position of the first landmark that it
    matches, directly or through others.
    """
    kept = [np.zeros(0, np.int64)]
    earliest = np.arange(len(matcher.places))
    for comparison in matcher.compare(matcher.proposals()):
        enough = comparison.tally(comparison.agrees) >= FEWEST_AGREEING
        kept.append(comparison.proposals[enough])
        matches = comparison.agrees & enough[comparison.proposal]
        np.minimum.at(earliest, comparison.partner[matches], comparison.landmark[matches])
    # Follow each chain of matches back to its start.
    while not np.array_equal(earliest, earliest[earliest]):
        earliest = earliest[earliest]
    return np.concatenate(kept), earliest


def _agreements(
    matcher: Matcher, comparison: Comparison, common: NDArray[np.bool_]
) -> Iterator[tuple[int, int, float]]:
    """Yield each two clips that agree well enough outside common stretches, and for how long.

    The clips are given by position, and the time in seconds.
    """
    counted = ~(common[comparison.landmark] | (comparison.agrees & common[comparison.partner]))
    agrees = comparison.agrees & counted
    needed = np.maximum(FEWEST_AGREEING, LEAST_SHARE * comparison.tally(counted))
    times = matcher.places[comparison.landmark] % LANE / FRAMES_A_SECOND
    bounds = comparison.proposal.searchsorted(np.arange(len(comparison.proposals) + 1))
    for at in np.flatnonzero(comparison.tally(agrees) >= needed).tolist():
        one = int(comparison.first[at])
        other = int(comparison.second[at])
        lag = comparison.shift[at] / FRAMES_A_SECOND
        # The overlap, in seconds into the first clip.
        start = max(0, -lag)
        end = min(matcher.seconds[one], matcher.seconds[other] - lag)
        landmarks = slice(bounds[at], bounds[at + 1])
        yield one, other, _seconds_that_agree(times[landmarks], agrees[landmarks], start, end)


def _seconds_that_agree(
    times: NDArray[np.float64], agrees: NDArray[np.bool_], start: float, end: float
) -> float:
    """Return the length of an overlap, less the long stretches in which no landmark agrees."""
    positions = np.concatenate([[-1], np.flatnonzero(agrees), [len(agrees)]])
    differing = np.diff(positions) - 1
    # A landmark stands for the sound that follows it.
    gap_starts = np.append(start, times[agrees] + MOMENTS[-1] / FRAMES_A_SECOND)
    gap_ends = np.append(times[agrees], end)
    return float(end - start - (gap_ends - gap_starts)[differing >= FEWEST_DIFFERING].sum())
