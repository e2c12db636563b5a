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
    step: int = 0
    history: list[Scores] = field(default_factory=list)
    sums: dict[str, torch.Tensor] = field(default_factory=dict)  # since the last row of history
    best: Scores = field(default_factory=dict)
    best_weights: dict[str, torch.Tensor] = field(default_factory=dict)
    weights: dict[str, torch.Tensor] = field(default_factory=dict)
    optimiser: dict[str, Any] = field(default_factory=dict)


def load_checkpoint(path: Path) -> Progress:
    if not path.exists():
        return Progress()
    try:
        content = load_tensors(path)
    except Exception:
        raise SpeechmillError(f"{path} is damaged; delete it to train afresh") from None
    if (version := content.pop("format")) != FORMAT:
        raise SpeechmillError(f"{path} has format {version}; upgrade speechmill")
    return Progress(**content)


def save_checkpoint(path: Path, progress: Progress) -> None:
    with replacing(path) as draft:
        save_tensors(draft, {"format": FORMAT, **vars(progress)})
