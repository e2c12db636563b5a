"""Finds, in a pretrained encoder's embeddings, the clips with wrong labels or with no speech."""

from collections.abc import Callable, Sequence
from itertools import compress
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from speechmill.corpus.clips import Clip
from speechmill.runtime.seeds import stable_hash
from speechmill.training.calibration import Floats, calibrated, fit_temperature

SAMPLE, AT_ONCE = 2048, 4096  # clips that the principal components are found from; that are read
COMPONENTS, SHRINKAGE = 256, 0.3
FOLDS = 10
NOT_SPEECH = 0.25  # of the way from the corpus's speech to the made-up sounds
OWN_LABEL, OTHER_LABEL = 0.1, 0.6  # a suspect's probabilities lie below and above these
Vectors = NDArray[np.float32]


class Suspect(NamedTuple):
    """A row of `review.csv`."""

    clip: str
    file: str
    label: str
    problem: str  # wrong label, not speech or duplicate
    likelier_label: str
    duplicate_of: str
    score: float  # from 0 to 1; how sure the finding is
    split: str
    start: float
    seconds: float
    shard: str

    @classmethod
    def of(cls, clip: Clip, problem: str, score: float, label: str = "", of: str = "") -> Suspect:
        finding = problem, label, of, round(float(score), 3)
        place = clip.split, clip.start, clip.seconds, clip.shard
        return cls(clip.clip, clip.file, clip.label, *finding, *place)


def find_suspects(
    clips: Sequence[Clip], embedding: Callable[[Clip], Vectors], non_speech: Vectors
) -> list[Suspect]:
    """Test clips' labels are not judged: to drop those that a model gets wrong would flatter it."""
    points, unlike_speech = _reduced(clips, embedding, non_speech)
    suspects = [
        Suspect.of(clips[at], "not speech", min(1, 0.5 + unlike_speech[at] - NOT_SPEECH))
        for at in np.flatnonzero(unlike_speech > NOT_SPEECH).tolist()
    ]
    judged = (unlike_speech <= NOT_SPEECH) & ["test" not in (c.given_split, c.split) for c in clips]
    return suspects + _wrong_labels(list(compress(clips, judged)), points[judged])


def _reduced(
    clips: Sequence[Clip], embedding: Callable[[Clip], Vectors], non_speech: Vectors
) -> tuple[Vectors, Vectors]:
    """Each clip's principal components, and how far it lies towards `non_speech`."""
    sample = np.stack([embedding(clip) for clip in clips[:: -(-len(clips) // SAMPLE)]])
    centre, scale = np.median(sample, 0), sample.std(0) + 1e-4
    away = (non_speech.mean(0) - centre) / scale
    components = np.linalg.svd((sample - centre) / scale, full_matrices=False)[2][:COMPONENTS]
    axes = (np.vstack([away / (away @ away), components]) / scale).T
    places = np.empty((len(clips), axes.shape[1]), np.float32)
    for start in range(0, len(clips), AT_ONCE):
        part = np.stack([embedding(clip) for clip in clips[start : start + AT_ONCE]])
        places[start : start + AT_ONCE] = (part - centre) @ axes
    return places[:, 1:], places[:, 0]


def _wrong_labels(clips: Sequence[Clip], points: Vectors) -> list[Suspect]:
    """Each clip is judged by the folds that hold nothing tied to it, and then again without the
    first round's suspects."""
    labels, truth = np.unique([clip.label for clip in clips], return_inverse=True)
    groups = sorted({clip.group or clip.clip for clip in clips}, key=stable_hash)
    fold_of = {group: at % FOLDS for at, group in enumerate(groups)}
    folds = np.array([fold_of[clip.group or clip.clip] for clip in clips])
    trusted = np.ones(len(clips), bool)
    if len(labels) < 2:
        return []
    for _ in range(2):
        logs, known = _cross_validated(points, truth, folds, trusted)
        if not known.any():
            return []
        some = np.flatnonzero(known & trusted)[:: len(clips) // (4 * SAMPLE) + 1]
        odds = calibrated(logs, fit_temperature(logs[some], truth[some]))
        own = odds[range(len(clips)), truth]
        trusted = ~(known & (own < OWN_LABEL) & (odds.max(1) > OTHER_LABEL))
    return [
        Suspect.of(clips[at], "wrong label", odds[at].max() - own[at], labels[odds[at].argmax()])
        for at in np.flatnonzero(~trusted).tolist()
    ]


def _cross_validated(
    points: Vectors, truth: NDArray[np.intp], folds: NDArray[np.intp], trusted: NDArray[np.bool_]
) -> tuple[Floats, NDArray[np.bool_]]:
    """Linear discriminants' scores, and whether the other folds held each clip's own class."""
    classes, size = truth.max() + 1, points.shape[1]
    counts, sums = np.zeros((FOLDS, classes)), np.zeros((FOLDS, classes, size))
    squares = np.zeros((FOLDS, size, size))
    for fold in range(FOLDS):
        own = points[members := trusted & (folds == fold)]
        np.add.at(counts[fold], truth[members], 1)
        np.add.at(sums[fold], truth[members], own)
        squares[fold] = own.T @ own
    logs, known = np.zeros((len(points), classes), np.float32), np.zeros(len(points), bool)
    for fold in np.unique(folds):
        count, total, square = (part.sum(0) - part[fold] for part in (counts, sums, squares))
        if np.count_nonzero(count) < 2:
            continue
        means = total / np.maximum(count, 1)[:, None]
        within = (square - means.T @ total) / count.sum()
        ridge = SHRINKAGE * np.trace(within) / size + 1e-3
        weights = np.linalg.solve(within + ridge * np.eye(size), means.T)
        offsets = np.where(count, -(means * weights.T).sum(1) / 2, -np.inf)
        scores = points[folds == fold] @ weights + offsets
        # In units that keep the temperature within its range.
        logs[folds == fold] = (scores - scores.max(1, keepdims=True)) / 4
        known[folds == fold] = count[truth[folds == fold]] >= 3
    return logs, known
