"""What the training loop needs to know about a network and its data."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

import torch
from torch import Tensor, nn

from speechmill.config.settings import Frontend, Schedule
from speechmill.training.hardware import Hardware
from speechmill.training.muon import Muon, is_wide

Batch = dict[str, Tensor]
Example = dict[str, Any]
Scores = dict[str, float]
Forward = Callable[[Tensor], Tensor]
Batches = Callable[[Callable[[int], Example], int], Iterator[Batch]]

MAX_WARM_UP = 6000


@dataclass
class Model:
    network: nn.Module  # keeps its constructor's keywords in `arguments`
    frontend: Frontend
    labels: list[str] = field(default_factory=list)
    temperature: float = 1.0
    open_set: dict[str, Any] = field(default_factory=dict)  # see `networks.judge`
    origin: str = ""  # of downloaded weights, as `name@commit`
    provenance: dict[str, Any] = field(default_factory=dict)  # see `networks.provenance`


class Task(ABC):
    network: nn.Module  # the part that learns
    classes: Sequence[int]  # of each training example; every class is drawn equally often
    cpu_micro_batch: int  # on a CPU, running out of memory cannot be caught
    weight_decay = 0.05
    muon = False  # for the hidden layers; all else has AdamW
    max_gradient_norm: float | None = 5.0

    def set_schedule(self, settings: Schedule, *, rate: float) -> None:
        """Take the user's schedule, with `rate` in place of `auto`."""
        self.batch_size, self.steps = settings.batch_size, settings.step_count(len(self.classes))
        self.learning_rate = rate if settings.learning_rate == "auto" else settings.learning_rate

    def optimiser(self, hardware: Hardware) -> torch.optim.Optimizer:
        """Each parameter group's `multiplier` scales its rate."""
        weights = list(self.network.parameters())
        matrices = [w for w in weights if w.ndim > 1]
        hidden: set[Tensor] = {w for w in matrices[:-1] if self.muon and is_wide(w)}
        groups = [
            {"params": matrices, "weight_decay": self.weight_decay},
            {"params": [w for w in weights if w.ndim <= 1], "weight_decay": 0.0},
        ]
        precision = torch.bfloat16 if hardware.bfloat16 else torch.float32
        return Muon([group | {"multiplier": 1} for group in groups], hidden, precision)

    def rate(self, step: int) -> float:
        """A linear warm-up, then half a cosine. Steps count from 0."""
        warm_up = min(MAX_WARM_UP, math.ceil(self.steps / 10))
        decay = (1 + math.cos(math.pi * step / self.steps)) / 2
        return self.learning_rate * min(1, (step + 1) / warm_up) * decay

    def merit(self, scores: Scores) -> tuple[float, ...]:
        """The weights with the highest are kept. On few clips, loss is steadier than accuracy."""
        return (-scores["loss"],)

    @abstractmethod
    def example(self, index: int, seed: int) -> Example:
        """A training example. All its randomness comes from `seed`."""

    @abstractmethod
    def measure(self, forward: Forward, batch: Batch) -> dict[str, Tensor]:
        """Means over the batch: `loss`, and whatever else is worth watching."""

    @abstractmethod
    def validate(self, batches: Batches, hardware: Hardware) -> Scores:
        """Validation `loss`, and `accuracy` if there is one. `batches(example, count)` loads."""

    @abstractmethod
    def model(self, best: Scores) -> Model:
        """What to save, once `network` holds the weights that scored `best`."""
