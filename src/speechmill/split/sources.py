"""Clusters clips that sound like one source: a voice, a room and a microphone."""

from collections.abc import Iterator, Sequence

import numpy as np
from numpy.typing import NDArray

from speechmill.audio.timbre import own_spread
from speechmill.prepare.connected import connect

# The mean cosine between two clusters' clips at which they merge, from strict to eager.
LIKENESSES = (0.8, 0.65, 0.5, 0.38)
USUAL_SHARE, LEAST_SHARE = 0.83, 0.3  # of the spread that sources explain; in web speech of 10 s
ONE_SOURCE = 1.4  # times a source's own spread; single speakers reach 1.3, web speech 2 to 6
BLOCK = 4096  # clusters that are compared all with all
TREES, LEAF, NEAR = 16, 1024, 0.55  # of the search in a larger class; its least cosine
Vectors = NDArray[np.float32]
Numbers = NDArray[np.intp]
Seconds = NDArray[np.float64]


def directions(timbres: Vectors, centre: Vectors) -> Vectors:
    """Unit vectors that say how each clip differs from the corpus's usual sound."""
    away = timbres - centre
    units: Vectors = away / (np.linalg.norm(away, axis=1, keepdims=True) + np.float32(1e-6))
    return units


def nearest_outside(units: Vectors, groups: Numbers) -> Numbers:
    """For each of a few thousand clips, the likest clip of another group."""
    cosines = units @ units.T.copy()
    cosines[groups[:, None] == groups] = -np.inf
    return cosines.argmax(1)


def is_one_source(timbres: Vectors, seconds: Seconds, groups: Sequence[str]) -> bool:
    """Whether the groups differ no more than one source's clips do."""
    numbers = np.unique(groups, return_inverse=True)[1]
    means = means_of(timbres, numbers)
    spreads = np.square(means - means.mean(0)).sum(1) / own_spread(np.bincount(numbers, seconds))
    return bool(spreads.clip(max=4).mean() < ONE_SOURCE * (1 - 1 / len(means)))


def voices(timbres: Vectors, seconds: Seconds, centre: Vectors) -> Vectors:
    """Directions, lengthened where short clips or similar sources make them scatter more."""
    explained = 1 - own_spread(seconds).sum() / (np.square(timbres - centre).sum() + 1)
    share = float(np.clip(explained, LEAST_SHARE, USUAL_SHARE))
    return directions(timbres, centre) * np.float32(USUAL_SHARE / share)


def joined_to_nearest(units: Vectors, groups: Sequence[str]) -> Numbers:
    """Return a cluster for each clip, in which every group has the group that is likest it."""
    clusters = np.unique(groups, return_inverse=True)[1]
    return _with_nearest(means_of(units, clusters), np.random.default_rng(0), least=0)[clusters]


def clusterings(
    units: Vectors, groups: Sequence[str] | Numbers, likenesses: Sequence[float] = LIKENESSES
) -> list[Numbers]:
    """Return a cluster for each clip at each likeness, by average linkage. No group is divided."""
    clusters, result = np.unique(groups, return_inverse=True)[1], list[Numbers]()
    rng = np.random.default_rng(0)
    if clusters.max() >= BLOCK:
        clusters = _with_nearest(means_of(units, clusters), rng, least=NEAR)[clusters]
    while left := likenesses[len(result) :]:
        means = means_of(units, clusters)
        if len(means) <= BLOCK:
            return result + [merged[clusters] for merged in _merged(means, left)]
        # Other blocks each time, so that clips which one division parts may meet in the next.
        merged = np.empty(len(means), np.intp)
        for block in _blocks(means, np.arange(len(means)), BLOCK, rng):
            merged[block] = block[_merged(means[block], left[:1])[0]]
        result.append(clusters := np.unique(merged, return_inverse=True)[1][clusters])
    return result


def _with_nearest(means: Vectors, rng: np.random.Generator, *, least: float) -> Numbers:
    """Joins each to the likest that some random trees find, before blocks can part the two."""
    likeness, nearest = np.full(len(means), least, np.float32), np.arange(len(means))
    for _ in range(TREES):
        for leaf in _blocks(means, np.arange(len(means)), LEAF, rng):
            np.fill_diagonal(cosines := means[leaf] @ means[leaf].T.copy(), 0)
            best = cosines.argmax(1)
            better = (found := cosines[range(len(leaf)), best]) > likeness[leaf]
            likeness[leaf[better]], nearest[leaf[better]] = found[better], leaf[best[better]]
    return np.unique(connect(enumerate(nearest.tolist())), return_inverse=True)[1]


def means_of(units: Vectors, clusters: Numbers) -> Vectors:
    """Return the mean vector of each cluster."""
    sums = np.stack([np.bincount(clusters, column) for column in units.T], 1)
    means: Vectors = (sums / np.bincount(clusters)[:, None]).astype(np.float32)
    return means


def _merged(means: Vectors, likenesses: Sequence[float]) -> list[Numbers]:
    from scipy.cluster.hierarchy import fcluster, linkage  # a slow import, which few runs need
    from scipy.spatial.distance import squareform

    if len(means) < 2:
        return [np.zeros(len(means), np.intp) for _ in likenesses]
    tree = linkage((1 - squareform(means @ means.T, checks=False)).clip(0), "average")
    return [fcluster(tree, 1 - likeness, "distance") - 1 for likeness in likenesses]


def _blocks(
    means: Vectors, members: Numbers, size: int, rng: np.random.Generator
) -> Iterator[Numbers]:
    """Halves the members again and again, across a direction in which they vary much."""
    if len(members) <= size:
        yield members
        return
    some = means[rng.choice(members, 128)]
    some -= some.mean(0)
    across = some.T @ (some @ rng.standard_normal(some.shape[1], np.float32))
    for half in np.array_split(members[np.argsort(means[members] @ across, kind="stable")], 2):
        yield from _blocks(means, half, size, rng)
