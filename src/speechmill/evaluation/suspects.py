"""Finds, in a pretrained encoder's embeddings, the clips with wrong labels or with no speech."""

import math
from collections.abc import Callable, Sequence
from itertools import compress
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from speechmill.corpus.clips import Clip
from speechmill.runtime.seeds import stable_hash
from speechmill.training.calibration import Floats, calibrated, fit_temperature

SAMPLE = 2048  # the principal components are found from this many clips, at most
AT_ONCE = 4096  # how many clips' embeddings are read at a time
COMPONENTS = 256
SHRINKAGE = 0.3  # this share of the mean variance is added to the covariance's diagonal
FOLDS = 10
# A clip is not speech if it lies further than this along the way from the corpus's speech (0) to
# the made-up sounds (1).
NOT_SPEECH = 0.25
# A label is suspect if its probability is below the first, and another's is above the second.
GIVEN_LABEL, OTHER_LABEL = 0.1, 0.6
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
        """Return a clip's row. `label` is the likelier label, and `of` the clip that it copies."""
        return cls(
            clip=clip.clip,
            file=clip.file,
            label=clip.label,
            problem=problem,
            likelier_label=label,
            duplicate_of=of,
            score=round(float(score), 3),
            split=clip.split,
            start=clip.start,
            seconds=clip.seconds,
            shard=clip.shard,
        )


def find_suspects(
    clips: Sequence[Clip], embedding: Callable[[Clip], Vectors], non_speech: Vectors
) -> list[Suspect]:
    """Return the clips that seem not to be speech, and then those whose labels seem wrong.

    Test clips' labels are not judged: to drop those that a model gets wrong would flatter it.
    """
    points, unlike_speech = _reduced(clips, embedding, non_speech)
    suspects = [
        Suspect.of(clips[at], "not speech", min(1, 0.5 + unlike_speech[at] - NOT_SPEECH))
        for at in np.flatnonzero(unlike_speech > NOT_SPEECH).tolist()
    ]
    outside_test = ["test" not in (clip.given_split, clip.split) for clip in clips]
    judged = (unlike_speech <= NOT_SPEECH) & outside_test
    return suspects + _wrong_labels(list(compress(clips, judged)), points[judged])


def _reduced(
    clips: Sequence[Clip], embedding: Callable[[Clip], Vectors], non_speech: Vectors
) -> tuple[Vectors, Vectors]:
    """Return each clip's principal components, and how far it lies towards `non_speech`."""
    stride = math.ceil(len(clips) / SAMPLE)
    sample = np.stack([embedding(clip) for clip in clips[::stride]])
    centre = np.median(sample, 0)
    scale = sample.std(0) + 1e-4
    away = (non_speech.mean(0) - centre) / scale
    components = np.linalg.svd((sample - centre) / scale, full_matrices=False)[2][:COMPONENTS]
    # The first axis points to the made-up sounds, and the others are the components.
    axes = (np.vstack([away / (away @ away), components]) / scale).T
    places = np.empty((len(clips), axes.shape[1]), np.float32)
    for start in range(0, len(clips), AT_ONCE):
        part = np.stack([embedding(clip) for clip in clips[start : start + AT_ONCE]])
        places[start : start + AT_ONCE] = (part - centre) @ axes
    return places[:, 1:], places[:, 0]


def _wrong_labels(clips: Sequence[Clip], points: Vectors) -> list[Suspect]:
    """Return the clips whose labels a classifier of their `points` confidently contradicts.

    Each clip is judged by the folds that hold nothing tied to it, and then again without the first
    round's suspects.
    """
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
        stride = len(clips) // (4 * SAMPLE) + 1
        some = np.flatnonzero(known & trusted)[::stride]
        probabilities = calibrated(logs, fit_temperature(logs[some], truth[some]))
        of_given_label = probabilities[range(len(clips)), truth]
        trusted = ~(known & (of_given_label < GIVEN_LABEL) & (probabilities.max(1) > OTHER_LABEL))
    suspects = []
    for at in np.flatnonzero(~trusted).tolist():
        margin = probabilities[at].max() - of_given_label[at]
        likelier_label = labels[probabilities[at].argmax()]
        suspects.append(Suspect.of(clips[at], "wrong label", margin, likelier_label))
    return suspects


def _cross_validated(
    points: Vectors, truth: NDArray[np.intp], folds: NDArray[np.intp], trusted: NDArray[np.bool_]
) -> tuple[Floats, NDArray[np.bool_]]:
    """Score each fold with linear discriminants that are fitted to the others' trusted clips.

    Return the scores [clips, classes], and whether the other folds held enough clips of each clip's
    class to judge it.
    """
    classes = truth.max() + 1
    size = points.shape[1]
    counts = np.zeros((FOLDS, classes))
    sums = np.zeros((FOLDS, classes, size))
    squares = np.zeros((FOLDS, size, size))
    for fold in range(FOLDS):
        members = trusted & (folds == fold)
        member_points = points[members]
        np.add.at(counts[fold], truth[members], 1)
        np.add.at(sums[fold], truth[members], member_points)
        squares[fold] = member_points.T @ member_points
    logs = np.zeros((len(points), classes), np.float32)
    known = np.zeros(len(points), bool)
    for fold in np.unique(folds):
        # The statistics of all the other folds together.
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
