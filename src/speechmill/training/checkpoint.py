"""The state from which training carries on exactly where it stopped."""

import shutil
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import torch
from xxhash import xxh3_128

from speechmill.errors import SpeechmillError
from speechmill.job import Job
from speechmill.models.file import save_tensors
from speechmill.training.task import Scores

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


class Checkpoint:
    """Lives in a folder named after the settings, the code and the data, so no other is resumed.

    It is not a declared output, because Snakemake deletes those before a retry.
    """

    def __init__(self, job: Job, name: str, data: Iterable[Path]) -> None:
        key = xxh3_128(" ".join(job.orders).encode())
        for path in data:
            key.update(path.read_bytes())
        self.job = job
        self.path = job.layout.checkpoints(name) / key.hexdigest()[:16] / "latest.pt"

    def load(self) -> Progress:
        if not self.path.exists():
            return Progress()
        try:
            content = torch.load(self.path, map_location="cpu", weights_only=True)
        except Exception:  # damage shows as almost any error
            raise SpeechmillError(f"{self.path} is damaged; delete it to train afresh") from None
        if (version := content.pop("format")) != FORMAT:
            raise SpeechmillError(f"{self.path} has format {version}; upgrade speechmill")
        return Progress(**content)

    def save(self, progress: Progress) -> None:
        with self.job.publishing(self.path) as draft:
            save_tensors(draft, {"format": FORMAT, **vars(progress)})

    def remove_others(self) -> None:
        for folder in self.path.parents[1].iterdir():
            if folder != self.path.parent:
                shutil.rmtree(folder, ignore_errors=True)
