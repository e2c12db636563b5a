"""A model's probabilities for one split, saved so that scoring never needs the model."""

from collections import Counter
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from speechmill.files import write_csv
from speechmill.training.calibration import Floats


@dataclass(frozen=True)
class Probabilities:
    clips: list[str]
    files: list[str]
    labels: list[str]
    truth: NDArray[np.int64]  # -1 where there is no answer
    values: Floats  # [clips, labels]


def ranked(values: Floats) -> NDArray[np.intp]:
    """Label ids along the last axis, the likeliest first."""
    return np.argsort(-values, axis=-1, kind="stable")


def read_probabilities(path: Path) -> Probabilities:
    with np.load(path) as file:
        texts = (file[key].tolist() for key in ("clips", "files", "labels"))
        return Probabilities(*texts, truth=file["truth"], values=file["values"])  # type: ignore[misc]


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
