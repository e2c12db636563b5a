"""Finds clips that hold the same stretch of sound, by their landmarks, without trying all pairs.

Sorting the landmarks' codes brings similar ones together, and each such meeting proposes two
clips and a shift between them. It is accepted if enough of their other landmarks then agree.
"""

from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from speechmill.audio.landmarks import FRAMES_A_SECOND, MOMENTS
from speechmill.corpus.clips import Copy
from speechmill.corpus.traits import read_column, read_names

ROTATIONS = (0, 16, 32, 48)  # bits; each gives another order
NEIGHBOURS = (1, 2, 3)  # in that order. More copies than that are joined through each other
PROPOSING_BITS, AGREEING_BITS = 7, 8  # that may differ, of 64
FEWEST_AGREEING, LEAST_SHARE = 4, 0.3  # of the landmarks where the two clips overlap
LANE = 1 << 14  # frames for each clip, on one line of time: over twice the longest clip
AT_ONCE = 20_000
Numbers = NDArray[np.int64]


def find_copies(traits: Sequence[Path]) -> list[Copy]:
    seconds, codes = read_column(traits, "seconds"), read_column(traits, "codes")
    places = np.repeat(LANE * np.arange(len(seconds)), read_column(traits, "counts"))
    places += read_column(traits, "frames")
    proposals = np.unique(np.concatenate(list(_proposals(places, codes, len(seconds)))))
    shared: dict[tuple[int, int], float] = {}
    for start in range(0, len(proposals), AT_ONCE):
        shape = len(seconds), len(seconds), LANE
        first, second, shift = np.unravel_index(proposals[start : start + AT_ONCE], shape)
        shift = shift - LANE // 2
        good = _agree(places, codes, first, second, shift, seconds[second])
        for one, other, lag in zip(first[good], second[good], shift[good], strict=True):
            lag /= FRAMES_A_SECOND
            overlap = min(seconds[one] + lag, seconds[other]) - max(0, lag)
            shared[one, other] = max(float(overlap), shared.get((one, other), 0))
    names = read_names(traits) if shared else []
    return sorted(
        Copy(
            min(names[one], names[other]),
            max(names[one], names[other]),
            round(overlap, 2),
            round(overlap / float(min(seconds[one], seconds[other])), 2),
        )
        for (one, other), overlap in shared.items()
    )


def _proposals(places: Numbers, codes: NDArray[np.uint64], clips: int) -> Iterator[Numbers]:
    """Two clips, and the frames by which the second lags, as one number."""
    for bits in ROTATIONS:
        order = np.argsort(codes << bits | codes >> (64 - bits), kind="stable")
        ordered = codes[order]
        for apart in NEIGHBOURS:
            near = np.bitwise_count(ordered[apart:] ^ ordered[:-apart]) <= PROPOSING_BITS
            met = np.sort([places[order[:-apart][near]], places[order[apart:][near]]], axis=0)
            (first, second), (early, late) = np.divmod(met, LANE)
            numbers = (first * clips + second) * LANE + late - early + LANE // 2
            yield np.unique(numbers[first != second])
        del order, ordered


def _agree(
    places: Numbers,
    codes: NDArray[np.uint64],
    first: Numbers,
    second: Numbers,
    shift: Numbers,
    second_seconds: NDArray[np.float32],
) -> NDArray[np.bool_]:
    """Whether the first clip's landmarks are in the second too, to within a frame."""
    starts, ends = places.searchsorted([first * LANE, (first + 1) * LANE])
    proposal = np.repeat(np.arange(len(first)), counts := ends - starts)
    own = np.arange(len(proposal)) + (ends - counts.cumsum())[proposal]
    frames = places[own] % LANE + shift[proposal]
    inside = (frames >= 0) & (frames < (second_seconds * FRAMES_A_SECOND - MOMENTS[-1])[proposal])
    wanted = second[proposal] * LANE + frames
    found = places.searchsorted(wanted - 1).clip(max=len(places) - 1)
    agreeing = inside & (np.abs(places[found] - wanted) <= 1)
    agreeing &= np.bitwise_count(codes[own] ^ codes[found]) <= AGREEING_BITS
    needed = np.maximum(FEWEST_AGREEING, LEAST_SHARE * np.bincount(proposal, inside))
    agreed: NDArray[np.bool_] = np.bincount(proposal, agreeing) >= needed
    return agreed
