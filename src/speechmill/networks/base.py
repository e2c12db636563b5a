"""What every network says about itself."""

from dataclasses import dataclass
from pkgutil import resolve_name
from typing import TYPE_CHECKING, ClassVar

from speechmill.machine import Cost
from speechmill.settings import AudioSettings, AugmentSettings, Frontend, Schedule

if TYPE_CHECKING:
    from torch import nn

    from speechmill.training.task import Task


@dataclass(frozen=True)
class Network(Schedule):
    """A subclass's fields are the network's settings."""

    name: ClassVar[str]  # of its package, and in model files
    version: ClassVar[int]  # raise it when the same settings and data would train another model
    module: ClassVar[str]  # the name of the class in `module.py`
    examples_a_second: ClassVar[int] = 3000  # on a GPU; an estimate

    @property
    def epochs(self) -> int:
        """Passes over the examples with `steps: auto`."""
        raise NotImplementedError

    @property
    def megabytes(self) -> int:
        """Of its model file and checkpoints."""
        return 100

    @property
    def starts_from(self) -> str | None:
        """The model that this one needs trained first."""
        return None

    def can_start_from(self, other: "Network") -> bool:
        return False

    def frontend(self, audio: AudioSettings, augment: AugmentSettings, seed: int) -> Frontend:
        """The network's input: by default, a clip's samples at 16 kHz."""
        return Frontend("waveform", audio)

    def cost(self, examples: float) -> Cost:
        seen = self.epochs * examples if self.steps == "auto" else self.steps * self.batch_size
        return Cost(120 + seen / self.examples_a_second, 8000, self.megabytes * 1e6, 3)

    @classmethod
    def module_class(cls) -> "type[nn.Module]":
        module: type[nn.Module] = resolve_name(f"{cls.__module__}.module:{cls.module}")
        return module

    def recipe(self, data: object) -> "Task":
        task: Task = resolve_name(f"{self.__module__}.recipe:Recipe")(self, data)
        return task
