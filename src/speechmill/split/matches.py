"""Matches the landmarks of clips with each other, without trying all pairs of clips.

Sorting the landmarks' codes brings similar ones together, and each such meeting proposes two
clips and a shift between them. The two are then compared landmark by landmark.
"""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from speechmill.audio.landmarks import FRAMES_A_SECOND, MOMENTS
from speechmill.prepare.traits import read_column

ROTATIONS = (0, 16, 32, 48)  # bits; each gives another order
NEIGHBOURS = (1, 2, 3)  # in that order. More copies than that are joined through each other
PROPOSING_BITS, AGREEING_BITS = 7, 8  # that may differ, of 64
LANE = 1 << 14  # frames for each clip, on one line of time: over twice the longest clip
AT_ONCE = 20_000
Numbers = NDArray[np.int64]


class Comparison(NamedTuple):
    """Some proposals, and the landmarks of their first clips where the two clips overlap."""

    proposals: Numbers
    first: Numbers  # these three are for each proposal
    second: Numbers
    shift: Numbers  # the frames by which the second clip lags
    proposal: Numbers  # these four are for each landmark; its proposal's position here
    own: Numbers
    other: Numbers  # the landmark at its place in the second clip, if it agrees
    agrees: NDArray[np.bool_]

    def tally(self, landmarks: NDArray[np.bool_]) -> Numbers:
        """How many of those each proposal has."""
        return np.bincount(self.proposal[landmarks], minlength=len(self.proposals))


class Matcher:
    """The landmarks of all the clips in some files of traits."""

    def __init__(self, traits: Sequence[Path]) -> None:
        self.seconds, self.codes = read_column(traits, "seconds"), read_column(traits, "codes")
        self.counts = read_column(traits, "counts")  # of each clip's landmarks
        self.places = np.repeat(LANE * np.arange(len(self.seconds)), self.counts)
        self.places += read_column(traits, "frames")

    def proposals(self) -> Numbers:
        """Each is two clips, and the frames by which the second lags, as one number."""
        return np.unique(np.concatenate(list(self._meetings())))

    def compare(self, proposals: Numbers) -> Iterator[Comparison]:
        """A part at a time, to bound the memory."""
        for start in range(0, len(proposals), AT_ONCE):
            yield self._compare(proposals[start : start + AT_ONCE])

    def _meetings(self) -> Iterator[Numbers]:
        places, codes = self.places, self.codes
        for bits in ROTATIONS:
            order = np.argsort(codes << bits | codes >> (64 - bits), kind="stable")
            ordered = codes[order]
            for apart in NEIGHBOURS:
                near = np.bitwise_count(ordered[apart:] ^ ordered[:-apart]) <= PROPOSING_BITS
                met = np.sort([places[order[:-apart][near]], places[order[apart:][near]]], axis=0)
                (first, second), (early, late) = np.divmod(met, LANE)
                numbers = (first * len(self.seconds) + second) * LANE + late - early + LANE // 2
                yield np.unique(numbers[first != second])
            del order, ordered

    def _compare(self, proposals: Numbers) -> Comparison:
        """A landmark agrees if the second clip has a similar one within a frame of its place."""
        places, clips = self.places, len(self.seconds)
        first, second, shift = np.unravel_index(proposals, (clips, clips, LANE))
        shift = shift - LANE // 2
        starts, ends = places.searchsorted([first * LANE, (first + 1) * LANE])
        counts = ends - starts
        proposal = np.repeat(np.arange(len(first)), counts)
        own = np.arange(len(proposal)) + (ends - counts.cumsum())[proposal]

        frames = places[own] % LANE + shift[proposal]
        last_frames = self.seconds[second] * FRAMES_A_SECOND - MOMENTS[-1]
        inside = (frames >= 0) & (frames < last_frames[proposal])
        proposal, own, frames = proposal[inside], own[inside], frames[inside]

        wanted = second[proposal] * LANE + frames
        other = places.searchsorted(wanted - 1).clip(max=len(places) - 1)
        agrees = np.abs(places[other] - wanted) <= 1
        agrees &= np.bitwise_count(self.codes[own] ^ self.codes[other]) <= AGREEING_BITS
        return Comparison(proposals, first, second, shift, proposal, own, other, agrees)
