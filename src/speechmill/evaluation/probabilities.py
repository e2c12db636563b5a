"""A model's probabilities for one split, saved so that scoring never needs the model."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from speechmill.corpus.clips import Clip, has_speaker
from speechmill.corpus.names import folded
from speechmill.runtime.files import write_csv
from speechmill.training.calibration import Floats, ranked


@dataclass(frozen=True)
class Probabilities:
    """A model's answers for the clips of one split, with all that it takes to score them."""

    clips: list[str]
    files: list[str]
    labels: list[str]
    truth: NDArray[np.int64]  # a position in `labels`; -1 if a clip has no label, or another one
    values: Floats  # the probabilities, [clips, labels]
    speakers: list[str]  # each clip's speaker, or else what stands for its source
    speakers_are: str  # named, inferred or unknown
    unseen: NDArray[np.bool_]  # whether a clip has a label that is none of `labels`
    confidence: Floats
    threshold: float  # the model declines a clip whose confidence is lower
    # Some clips are heard again, in harder conditions. The arrays are [clips, conditions, ...].
    conditions: list[str] = field(default_factory=list)
    stressed: list[int] = field(default_factory=list)  # those clips' positions
    stressed_values: Floats = field(default_factory=partial(np.zeros, (0, 0, 0)))
    stressed_confidence: Floats = field(default_factory=partial(np.zeros, (0, 0)))

    @classmethod
    def of(
        cls, clips: Sequence[Clip], labels: list[str], verdicts: Iterable[Any], threshold: float
    ) -> Probabilities:
        """Gather the clips' verdicts, each of which has `probabilities` and a `confidence`."""
        values = np.empty((len(clips), len(labels)), np.float32)
        confidence = np.empty(len(clips), np.float32)
        for at, verdict in enumerate(verdicts):
            values[at], confidence[at] = verdict.probabilities, verdict.confidence
        ids = {folded(label): number for number, label in enumerate(labels)}
        truth = np.array([ids.get(folded(clip.label), -1) for clip in clips], np.int64)
        return cls(
            clips=[clip.clip for clip in clips],
            files=[clip.file for clip in clips],
            labels=labels,
            truth=truth,
            values=values,
            speakers=list(map(_source, clips)),
            speakers_are=_how_known(clips),
            unseen=(truth < 0) & np.array([bool(clip.label) for clip in clips], bool),
            confidence=confidence,
            threshold=threshold,
        )

    def with_stressed(
        self, conditions: list[str], verdicts: Mapping[int, Sequence[Any]]
    ) -> Probabilities:
        """Add some clips' verdicts in each condition, as [clips, conditions, ...]."""
        if not verdicts:
            return self
        rows = list(verdicts.values())
        values = [[verdict.probabilities for verdict in row] for row in rows]
        confidence = [[verdict.confidence for verdict in row] for row in rows]
        return replace(
            self,
            conditions=conditions,
            stressed=list(verdicts),
            stressed_values=np.array(values, np.float32),
            stressed_confidence=np.array(confidence, np.float32),
        )

    @property
    def right(self) -> NDArray[np.bool_]:
        """Whether each clip's likeliest language is the true one."""
        right: NDArray[np.bool_] = self.values.argmax(1) == self.truth
        return right


def _source(clip: Clip) -> str:
    """Return what stands for a clip's speaker. A corpus's own test set has no inferred ones."""
    if clip.speaker not in ("", clip.recording):
        return clip.speaker
    if clip.given_split == "test":
        return clip.file_hash
    return clip.group or clip.file_hash


def _how_known(clips: Sequence[Clip]) -> str:
    """Return how the clips' speakers are known: "named", "inferred" or "unknown"."""
    if all(map(has_speaker, clips)):
        return "named"
    is_inferred = any(clip.speaker_guessed or "source" in clip.tied_by for clip in clips)
    return "inferred" if is_inferred else "unknown"


def read_probabilities(path: Path) -> Probabilities:
    """Read the `.npz` file that `write_predictions` saved."""
    with np.load(path) as file:
        arrays: dict[str, Any] = dict(file)
    not_arrays = "clips files labels speakers speakers_are threshold conditions stressed".split()
    plain = {key: arrays[key].tolist() for key in not_arrays}
    return Probabilities(**(arrays | plain))


def write_predictions(result: Probabilities, *, probabilities: Path, table: Path) -> None:
    """Save the probabilities, and a table of each clip's top three in the contest's format.

    The table names a clip by its file, unless that file gave several clips.
    """
    with probabilities.open("wb") as opened:
        np.savez(opened, **vars(result))
    uses = Counter(result.files)
    rows = (
        (file if uses[file] == 1 else clip, result.labels[label], rank)
        for clip, file, best in zip(result.clips, result.files, ranked(result.values), strict=True)
        for rank, label in enumerate(best[:3], 1)
    )
    write_csv(table, [], rows)
