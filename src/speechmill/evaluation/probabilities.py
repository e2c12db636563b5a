"""A model's probabilities for one split, saved so that scoring never needs the model."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from speechmill.corpus.clips import Clip
from speechmill.corpus.names import folded
from speechmill.files import write_csv
from speechmill.training.calibration import Floats


@dataclass(frozen=True)
class Probabilities:
    clips: list[str]
    files: list[str]
    labels: list[str]
    truth: NDArray[np.int64]  # -1 where there is no answer
    values: Floats  # [clips, labels]
    speakers: list[str]  # or else what stands for the clip's source
    unseen: NDArray[np.bool_]  # the answer is none of `labels`
    confidence: Floats
    threshold: float

    @classmethod
    def of(
        cls, clips: Sequence[Clip], labels: list[str], verdicts: Iterable[Any], threshold: float
    ) -> Probabilities:
        values = np.empty((len(clips), len(labels)), np.float32)
        confidence = np.empty(len(clips), np.float32)
        for at, verdict in enumerate(verdicts):
            values[at], confidence[at] = verdict.probabilities, verdict.confidence
        ids = {folded(label): number for number, label in enumerate(labels)}
        truth = np.array([ids.get(folded(clip.label), -1) for clip in clips], np.int64)
        unseen = (truth < 0) & np.array([bool(clip.label) for clip in clips], bool)
        names, files = [clip.clip for clip in clips], [clip.file for clip in clips]
        speakers = list(map(_source, clips))
        return cls(names, files, labels, truth, values, speakers, unseen, confidence, threshold)


def _source(clip: Clip) -> str:
    """Only validation clips have had their unnamed sources inferred."""
    named = clip.speaker if clip.speaker != clip.recording else ""
    return named or (clip.group if clip.split == "val" else clip.file_hash)


def ranked(values: Floats) -> NDArray[np.intp]:
    """Label ids along the last axis, the likeliest first."""
    return np.argsort(-values, axis=-1, kind="stable")


def read_probabilities(path: Path) -> Probabilities:
    with np.load(path) as file:
        arrays: dict[str, Any] = dict(file)
    plain = ("clips", "files", "labels", "speakers", "threshold")
    return Probabilities(**arrays | {key: arrays[key].tolist() for key in plain})


def write_predictions(result: Probabilities, *, probabilities: Path, table: Path) -> None:
    """Save the probabilities, and the top three in the contest's format."""
    with probabilities.open("wb") as opened:
        np.savez(opened, **vars(result))
    uses = Counter(result.files)
    rows = (
        (file if uses[file] == 1 else clip, result.labels[label], rank)
        for clip, file, best in zip(result.clips, result.files, ranked(result.values), strict=True)
        for rank, label in enumerate(best[:3], 1)
    )
    write_csv(table, [], rows)
