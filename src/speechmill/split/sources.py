"""Clusters clips that sound like one source: a voice, a room and a microphone."""

from collections.abc import Iterator, Sequence

import numpy as np
from numpy.typing import NDArray

from speechmill.audio.timbre import own_spread
from speechmill.prepare.connected import connect

# The mean cosine between two clusters' clips at which they merge, from strict to eager.
LIKENESSES = (0.8, 0.65, 0.5, 0.38)
USUAL_SHARE = 0.83  # of the timbres' spread that sources explain, in web speech of 10 s
LEAST_SHARE = 0.3  # the least that this share is taken to be
ONE_SOURCE = 1.4  # times a source's own spread; single speakers reach 1.3, web speech 2 to 6
BLOCK = 4096  # clusters that are compared all with all
# With more clusters than that, random trees first find each one's nearest neighbour.
TREES = 16
LEAF = 1024  # clusters in a leaf of such a tree
NEAR = 0.55  # the cosine above which a cluster is joined to that neighbour
Vectors = NDArray[np.float32]
Numbers = NDArray[np.intp]
Seconds = NDArray[np.float64]


def directions(timbres: Vectors, centre: Vectors) -> Vectors:
    """Return unit vectors that say how each clip differs from `centre`, the usual sound."""
    away = timbres - centre
    units: Vectors = away / (np.linalg.norm(away, axis=1, keepdims=True) + np.float32(1e-6))
    return units


def nearest_outside(units: Vectors, groups: Numbers) -> Numbers:
    """Return the position of each clip's nearest neighbour in another group.

    This compares all with all, so it suits a few thousand clips.
    """
    cosines = units @ units.T.copy()
    cosines[groups[:, None] == groups] = -np.inf
    return cosines.argmax(1)


def is_one_source(timbres: Vectors, seconds: Seconds, groups: Sequence[str]) -> bool:
    """Tell whether the groups differ no more than one source's clips do."""
    numbers = np.unique(groups, return_inverse=True)[1]
    means = means_of(timbres, numbers)
    expected = own_spread(np.bincount(numbers, seconds))
    spreads = np.square(means - means.mean(0)).sum(1) / expected
    return bool(spreads.clip(max=4).mean() < ONE_SOURCE * (1 - 1 / len(means)))


def voices(timbres: Vectors, seconds: Seconds, centre: Vectors) -> Vectors:
    """Return the clips' `directions`, scaled for clustering.

    They are lengthened where short clips or similar sources make them scatter more.
    """
    explained = 1 - own_spread(seconds).sum() / (np.square(timbres - centre).sum() + 1)
    share = float(np.clip(explained, LEAST_SHARE, USUAL_SHARE))
    return directions(timbres, centre) * np.float32(USUAL_SHARE / share)


def joined_to_nearest(units: Vectors, groups: Sequence[str]) -> Numbers:
    """Return a cluster for each clip, in which every group is joined to its nearest group."""
    clusters = np.unique(groups, return_inverse=True)[1]
    joined = _with_nearest(means_of(units, clusters), np.random.default_rng(0), least=0)
    return joined[clusters]


def clusterings(
    units: Vectors, groups: Sequence[str] | Numbers, likenesses: Sequence[float] = LIKENESSES
) -> list[Numbers]:
    """Return a cluster for each clip at each likeness, by average linkage. No group is divided."""
    clusters = np.unique(groups, return_inverse=True)[1]
    result: list[Numbers] = []
    rng = np.random.default_rng(0)
    if clusters.max() >= BLOCK:
        clusters = _with_nearest(means_of(units, clusters), rng, least=NEAR)[clusters]
    for step, likeness in enumerate(likenesses):
        means = means_of(units, clusters)
        if len(means) <= BLOCK:  # then one tree serves all the remaining likenesses
            return result + [merged[clusters] for merged in _merged(means, likenesses[step:])]
        # Other blocks each time, so that clips which one division parts may meet in the next.
        merged = np.empty(len(means), np.intp)
        for block in _blocks(means, np.arange(len(means)), BLOCK, rng):
            [in_block] = _merged(means[block], [likeness])
            merged[block] = block[in_block]  # numbers that no other block uses
        clusters = np.unique(merged, return_inverse=True)[1][clusters]
        result.append(clusters)
    return result


def _with_nearest(means: Vectors, rng: np.random.Generator, *, least: float) -> Numbers:
    """Return a cluster for each mean, which joins it to the nearest that random trees find.

    Only a cosine above `least` counts. This is done first, before blocks can part the two.
    """
    likeness = np.full(len(means), least, np.float32)
    nearest = np.arange(len(means))
    for _ in range(TREES):
        for leaf in _blocks(means, np.arange(len(means)), LEAF, rng):
            cosines = means[leaf] @ means[leaf].T.copy()
            np.fill_diagonal(cosines, 0)
            best = cosines.argmax(1)
            best_cosines = cosines[range(len(leaf)), best]
            better = best_cosines > likeness[leaf]
            likeness[leaf[better]] = best_cosines[better]
            nearest[leaf[better]] = leaf[best[better]]
    joined = connect(enumerate(nearest.tolist()))
    return np.unique(joined, return_inverse=True)[1]


def means_of(units: Vectors, clusters: Numbers) -> Vectors:
    """Return the mean vector of each cluster."""
    sums = np.stack([np.bincount(clusters, column) for column in units.T], 1)
    means: Vectors = (sums / np.bincount(clusters)[:, None]).astype(np.float32)
    return means


def _merged(means: Vectors, likenesses: Sequence[float]) -> list[Numbers]:
    """Return a cluster for each mean at each likeness, by average linkage of all with all."""
    from scipy.cluster.hierarchy import fcluster, linkage  # a slow import, which few runs need
    from scipy.spatial.distance import squareform

    if len(means) < 2:
        return [np.zeros(len(means), np.intp) for _ in likenesses]
    distances = (1 - squareform(means @ means.T, checks=False)).clip(0)
    tree = linkage(distances, "average")
    return [fcluster(tree, 1 - likeness, "distance") - 1 for likeness in likenesses]


def _blocks(
    means: Vectors, members: Numbers, size: int, rng: np.random.Generator
) -> Iterator[Numbers]:
    """Yield the members in blocks of at most `size`, with similar ones together.

    They are halved again and again, along a direction in which they vary much.
    """
    if len(members) <= size:
        yield members
        return
    sample = means[rng.choice(members, 128)]
    sample -= sample.mean(0)
    # One step of power iteration, from a random start towards the first principal axis.
    direction = sample.T @ (sample @ rng.standard_normal(sample.shape[1], np.float32))
    in_order = members[np.argsort(means[members] @ direction, kind="stable")]
    for half in np.array_split(in_order, 2):
        yield from _blocks(means, half, size, rng)
