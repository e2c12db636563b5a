"""The state from which training carries on exactly where it stopped."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import torch

from speechmill.runtime.errors import SpeechmillError
from speechmill.runtime.files import replacing
from speechmill.training.task import Scores
from speechmill.training.tensors import load_tensors, save_tensors

FORMAT = 1


@dataclass
class Progress:
    """How far a training has come, which is all that a checkpoint holds.

    `best` has the best validation scores so far, and `best_weights` the weights that had them.
    `weights` and `optimiser` are the state to resume from, and are emptied when training ends.
    """

    step: int = 0
    history: list[Scores] = field(default_factory=list)
    # The totals of the training measures, since the last row of the history.
    sums: dict[str, torch.Tensor] = field(default_factory=dict)
    best: Scores = field(default_factory=dict)
    best_weights: dict[str, torch.Tensor] = field(default_factory=dict)
    weights: dict[str, torch.Tensor] = field(default_factory=dict)
    optimiser: dict[str, Any] = field(default_factory=dict)


def load_checkpoint(path: Path) -> Progress:
    """Return the progress in a checkpoint, or that of a new training if there is no such file."""
    if not path.exists():
        return Progress()
    try:
        content = load_tensors(path)
    except Exception:
        raise SpeechmillError(f"{path} is damaged; delete it to train afresh") from None
    version = content.pop("format")
    if version != FORMAT:
        raise SpeechmillError(f"{path} has format {version}; upgrade speechmill")
    return Progress(**content)


def save_checkpoint(path: Path, progress: Progress) -> None:
    """Write a checkpoint. The one before it stays until the new one is whole."""
    with replacing(path) as draft:
        save_tensors(draft, {"format": FORMAT, **vars(progress)})
