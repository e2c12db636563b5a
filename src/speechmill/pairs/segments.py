"""The fixed-length segments that an enhancement network is trained on."""

import numpy as np
from numpy.typing import ArrayLike, NDArray


def index_segments(
    lengths: ArrayLike, *, size: int, shortest: int
) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
    """Return the utterance and the first sample of every segment, given the utterances' lengths.

    An utterance under `shortest` has none. One under `size` has one, to be filled by repeating
    it. Any other is tiled from its start, with a last segment that ends where it does.
    """
    samples = np.asarray(lengths, dtype=np.int64)
    tiles = -(-samples // size)  # rounded up
    counts = np.where(samples < shortest, 0, tiles)
    utterances = np.repeat(np.arange(len(samples)), counts)
    first_segments = np.cumsum(counts) - counts
    ordinals = np.arange(len(utterances)) - first_segments[utterances]  # within the utterance
    latest_starts = np.maximum(samples[utterances] - size, 0)
    return utterances, np.minimum(ordinals * size, latest_starts)
