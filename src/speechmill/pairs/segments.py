"""The fixed-length segments that an enhancement network is trained on."""

import numpy as np
from numpy.typing import ArrayLike, NDArray


def index_segments(
    lengths: ArrayLike, *, size: int, shortest: int
) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
    """The utterance and the first sample of every segment.

    An utterance under `shortest` has none. One under `size` has one, to be filled by repeating
    it. Any other is tiled from its start, with a last segment that ends where it does.
    """
    samples = np.asarray(lengths, dtype=np.int64)
    counts = np.where(samples < shortest, 0, -(-samples // size))
    utterances = np.repeat(np.arange(len(samples)), counts)
    ordinals = np.arange(len(utterances)) - (np.cumsum(counts) - counts)[utterances]
    return utterances, np.minimum(ordinals * size, np.maximum(samples[utterances] - size, 0))
