"""Measures how many of some clips have a voice that recurs among other clips.

No distance says "the same voice" in every corpus. So a timbre is cut into two halves that do not go
together for strangers. A clip's nearest neighbour by one half is a match if the other half agrees.
"""

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from speechmill.corpus.clips import Clip
from speechmill.prepare.traits import Timbres
from speechmill.split.sources import Numbers, Vectors, directions

MOST_TRIED = 500  # clips whose voices are looked for
AT_ONCE = 8192  # clips that are searched in one step
FEWEST_SEARCHED = 20
NEAR = 0.6  # times the root of the clips searched: so many of the nearest count as agreeing
HIGH = 0.2  # of the clips. Strangers in web speech reach about half of this
SURE = 3.5  # standard errors above luck
CERTAIN = 0.6  # of the clips: a share that is high in any case


class Recurrence(NamedTuple):
    """How many of some clips have a voice that is also heard among other clips."""

    clips: int  # that were tried
    matched: float  # the share that has a match, beyond luck
    limit: float  # the most that strangers are expected to reach
    high: bool


def recurrence(tried: Sequence[Clip], searched: Sequence[Clip], timbres: Timbres) -> Recurrence:
    """Look for the voices of `tried` among `searched`, which holds none of those clips."""
    tried = evenly(tried, MOST_TRIED)
    if not tried or len(searched) < FEWEST_SEARCHED:
        return Recurrence(clips=0, matched=0.0, limit=HIGH, high=False)
    ours, theirs = _halves(timbres.of(tried), timbres.of(searched))
    near = round(NEAR * len(searched) ** 0.5)
    agreeing = []
    for half, other in ((0, 1), (1, 0)):
        neighbours = theirs[other][nearest(ours[half], theirs[half])]
        agreeing.append(_count_nearer(ours[other], neighbours, theirs[other]) < near)
    share = float(np.mean(agreeing))
    luck = near / len(searched)
    matched = max(0.0, share - luck) / (1 - luck)
    # One speaker's clips match or miss together, so a few speakers may all be lucky.
    sizes = np.array(list(Counter(map(_known_group, tried)).values()))
    effective_groups = float(sizes.sum() ** 2 / np.square(sizes).sum())
    standard_error = (luck / (1 - luck) / effective_groups) ** 0.5
    limit = min(max(HIGH, SURE * standard_error), CERTAIN)
    return Recurrence(len(tried), matched, limit, matched > limit)


def evenly[Item](items: Sequence[Item], most: int) -> Sequence[Item]:
    """Return at most `most` of the items, evenly spaced over the list."""
    step = len(items) // (most + 1) + 1
    return items[::step]


def nearest(units: Vectors, others: Vectors) -> Numbers:
    """Return the position of each unit vector's nearest among any number of `others`."""
    best = np.full(len(units), -np.inf)
    found = np.zeros(len(units), np.intp)
    for start in range(0, len(others), AT_ONCE):
        cosines = units @ others[start : start + AT_ONCE].T
        better = cosines.max(1) > best
        best[better] = cosines[better].max(1)
        found[better] = start + cosines[better].argmax(1)
    return found


def _known_group(clip: Clip) -> str:
    """Return a name that clips share if they are known to have one speaker or recording.

    Inferred sources do not count, since they are what the leak meter has to check.
    """
    return clip.speaker or clip.copy_of or clip.file_hash or clip.clip


def _halves(tried: Vectors, searched: Vectors) -> tuple[list[Vectors], list[Vectors]]:
    """Return both sets as unit vectors, along every other principal axis and along the rest."""
    sample = searched[:: len(searched) // AT_ONCE + 1]
    variances, axes = np.linalg.eigh(np.cov(sample.T))
    # The axes' scales are evened out, but not all the way, since the smallest are mostly noise.
    scaled = (axes / np.sqrt(variances + variances.mean() + 1e-6)).astype(np.float32)
    ours, theirs = [], []
    for half in (scaled[:, 0::2], scaled[:, 1::2]):
        centre = sample.mean(0) @ half
        ours.append(directions(tried @ half, centre))
        theirs.append(directions(searched @ half, centre))
    return ours, theirs


def _count_nearer(units: Vectors, partners: Vectors, others: Vectors) -> Numbers:
    """Count, for each unit vector, the `others` that are nearer to it than its partner is."""
    to_beat = (units * partners).sum(1, keepdims=True) + 1e-5
    counts = np.zeros(len(units), np.intp)
    for start in range(0, len(others), AT_ONCE):
        counts += (units @ others[start : start + AT_ONCE].T > to_beat).sum(1)
    return counts
