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

ROTATIONS = (0, 16, 32, 48)  # bits by which the codes are rotated; each sorts them another way
# How far apart in a sorted order two codes may meet. More copies are joined through each other.
NEIGHBOURS = (1, 2, 3)
PROPOSING_BITS = 7  # that may differ, of 64, for two codes to propose their clips
AGREEING_BITS = 8  # that may differ for two landmarks of those clips to agree
# The clips lie on one line of time, each in a lane of this many frames: over twice the longest
# clip. So one number, a landmark's "place", gives both its clip and its frame.
LANE = 1 << 14
AT_ONCE = 20_000  # proposals that are compared
Numbers = NDArray[np.int64]


class Comparison(NamedTuple):
    """Some proposals, and the landmarks of their first clips where the two clips overlap."""

    # For each proposal:
    proposals: Numbers  # as `Matcher.proposals` packs it
    first: Numbers  # the position of one clip
    second: Numbers  # and of the other
    shift: Numbers  # the frames by which the second clip lags

    # For each landmark:
    proposal: Numbers  # the position of its proposal in the arrays above
    landmark: Numbers  # its position in the `Matcher`'s arrays
    partner: Numbers  # that of the landmark at its place in the second clip, if it agrees
    agrees: NDArray[np.bool_]

    def tally(self, landmarks: NDArray[np.bool_]) -> Numbers:
        """Count, for each proposal, its landmarks that are true in the mask `landmarks`."""
        return np.bincount(self.proposal[landmarks], minlength=len(self.proposals))


class Matcher:
    """The landmarks of all the clips in some files of traits."""

    def __init__(self, traits: Sequence[Path]) -> None:
        self.seconds = read_column(traits, "seconds")  # of each clip
        self.codes = read_column(traits, "codes")  # 64 bits for each landmark
        self.counts = read_column(traits, "counts")  # of each clip's landmarks
        self.places = np.repeat(LANE * np.arange(len(self.seconds)), self.counts)
        self.places += read_column(traits, "frames")

    def proposals(self) -> Numbers:
        """Return the possible copies, each as one number.

        The number packs two clips, and the frames by which the second lags.
        """
        return np.unique(np.concatenate(list(self._meetings())))

    def compare(self, proposals: Numbers) -> Iterator[Comparison]:
        """Compare the clips of each proposal, and yield a batch at a time to bound the memory."""
        for start in range(0, len(proposals), AT_ONCE):
            yield self._compare(proposals[start : start + AT_ONCE])

    def _meetings(self) -> Iterator[Numbers]:
        """Yield the proposals that come from similar codes lying close in a sorted order."""
        places = self.places
        codes = self.codes
        for bits in ROTATIONS:
            order = np.argsort((codes << bits) | (codes >> (64 - bits)), kind="stable")
            ordered = codes[order]
            for apart in NEIGHBOURS:
                near = np.bitwise_count(ordered[apart:] ^ ordered[:-apart]) <= PROPOSING_BITS
                met = np.sort([places[order[:-apart][near]], places[order[apart:][near]]], axis=0)
                (first, second), (first_frame, second_frame) = np.divmod(met, LANE)
                # Half a lane is added to the shift, so that it is never negative.
                numbers = (first * len(self.seconds) + second) * LANE
                numbers += second_frame - first_frame + LANE // 2
                yield np.unique(numbers[first != second])
            del order, ordered

    def _compare(self, proposals: Numbers) -> Comparison:
        """Compare the two clips of each proposal, landmark by landmark.

        A landmark agrees if the second clip has a similar one within a frame of its place.
        """
        places = self.places
        clip_count = len(self.seconds)
        first, second, shift = np.unravel_index(proposals, (clip_count, clip_count, LANE))
        shift = shift - LANE // 2

        # List every landmark of each proposal's first clip.
        starts, ends = places.searchsorted([first * LANE, (first + 1) * LANE])
        counts = ends - starts
        proposal = np.repeat(np.arange(len(first)), counts)
        landmark = np.arange(len(proposal)) + (ends - counts.cumsum())[proposal]

        # Keep those that fall inside the second clip once they are shifted.
        frames = places[landmark] % LANE + shift[proposal]
        last_frames = self.seconds[second] * FRAMES_A_SECOND - MOMENTS[-1]
        inside = (frames >= 0) & (frames < last_frames[proposal])
        proposal = proposal[inside]
        landmark = landmark[inside]
        frames = frames[inside]

        wanted = second[proposal] * LANE + frames
        partner = places.searchsorted(wanted - 1).clip(max=len(places) - 1)
        agrees = np.abs(places[partner] - wanted) <= 1
        agrees &= np.bitwise_count(self.codes[landmark] ^ self.codes[partner]) <= AGREEING_BITS
        return Comparison(proposals, first, second, shift, proposal, landmark, partner, agrees)
