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
from speechmill.training.inheritance import take_weights
from speechmill.training.muon import Muon, is_wide

Batch = dict[str, Tensor]
Example = dict[str, Any]
Scores = dict[str, float]
Forward = Callable[[Tensor], Tensor]
# `batches(example, count)` loads `example(0)` to `example(count - 1)`, a batch at a time.
Batches = Callable[[Callable[[int], Example], int], Iterator[Batch]]

MAX_WARM_UP = 6000  # steps


@dataclass
class Model:
    """A trained network with all that prediction needs. An enhancer has no `labels`."""

    network: nn.Module  # keeps its constructor's keywords in `arguments`
    frontend: Frontend
    labels: list[str] = field(default_factory=list)
    temperature: float = 1.0
    open_set: dict[str, Any] = field(default_factory=dict)  # see `networks.judge`
    origin: str = ""  # `name@commit` if its weights were downloaded, or else empty
    provenance: dict[str, Any] = field(default_factory=dict)  # see `networks.provenance`


class Task(ABC):
    """A network with its data, loss and optimiser. Each network's recipe is a subclass.

    A subclass's constructor sets `network` and `classes`, and then calls `set_schedule`.
    """

    network: nn.Module  # the part that learns
    classes: Sequence[int]  # of each training example; every class is drawn equally often
    cpu_micro_batch: int  # examples at a time on a CPU, where a lack of memory cannot be caught
    weight_decay = 0.05
    muon = False  # whether Muon updates the hidden layers; all else has AdamW
    max_gradient_norm: float | None = 5.0  # with None, gradients are not clipped

    def set_schedule(self, settings: Schedule, *, rate: float) -> None:
        """Take the user's schedule, with `rate` in place of `auto`."""
        self.batch_size = settings.batch_size
        self.steps = settings.step_count(len(self.classes))
        self.learning_rate = settings.rate(rate)

    def optimiser(self, hardware: Hardware) -> torch.optim.Optimizer:
        """Return the optimiser. Each parameter group has a `multiplier`, which scales its rate."""
        weights = list(self.network.parameters())
        matrices = [weight for weight in weights if weight.ndim > 1]
        vectors = [weight for weight in weights if weight.ndim <= 1]  # biases and norms' scales
        hidden: set[Tensor] = set()
        if self.muon:  # the last matrix is the output layer's
            hidden = {weight for weight in matrices[:-1] if is_wide(weight)}
        groups = [
            {"params": matrices, "weight_decay": self.weight_decay, "multiplier": 1},
            {"params": vectors, "weight_decay": 0.0, "multiplier": 1},
        ]
        precision = torch.bfloat16 if hardware.bfloat16 else torch.float32
        return Muon(groups, hidden, precision)

    def rate(self, step: int) -> float:
        """Return the learning rate at a step, from 0: a linear warm-up, then half a cosine."""
        warm_up = min(MAX_WARM_UP, math.ceil(self.steps / 10))
        decay = (1 + math.cos(math.pi * step / self.steps)) / 2
        return self.learning_rate * min(1, (step + 1) / warm_up) * decay

    def inherit(self, old: Model) -> None:
        """Start from the weights of a model that was trained before."""
        take_weights(self.network, old.network)

    def begin(self, batches: Batches, hardware: Hardware) -> None:  # noqa: B027
        """Fit whatever is solved for directly, before the first step."""

    def finish(self, batches: Batches, hardware: Hardware) -> Scores:
        """Fit whatever is solved for after the last step, and return the scores that it changes."""
        return {}

    def merit(self, scores: Scores) -> tuple[float, ...]:
        """Return what validation scores are ranked by. The weights with the highest are kept.

        On few clips, loss is steadier than accuracy.
        """
        return (-scores["loss"],)

    @abstractmethod
    def example(self, index: int, seed: int) -> Example:
        """Return a training example. All its randomness comes from `seed`."""

    @abstractmethod
    def measure(self, forward: Forward, batch: Batch) -> dict[str, Tensor]:
        """Return means over the batch: `loss`, and whatever else is worth watching."""

    @abstractmethod
    def validate(self, batches: Batches, hardware: Hardware) -> Scores:
        """Return the validation `loss`, and the `accuracy` if there is one."""

    @abstractmethod
    def model(self, best: Scores) -> Model:
        """Return the model to save, once `network` holds the weights that scored `best`."""
