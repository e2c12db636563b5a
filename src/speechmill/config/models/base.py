"""The base class of each network's settings: what a run must know before it imports torch."""

from dataclasses import dataclass
from pkgutil import resolve_name
from typing import TYPE_CHECKING, Any, ClassVar, NamedTuple

from speechmill.config.settings import AudioSettings, AugmentSettings, Frontend, Schedule
from speechmill.runtime.machine import Cost

if TYPE_CHECKING:
    from torch import nn


class Pace(NamedTuple):
    """How fast a network trains, in examples a second."""

    core: float  # measured on one core with bfloat16
    gpu: float = 3000  # an estimate


def steps_for(clips: float, *, at_a_thousand: int) -> float:
    """Return the training steps for a corpus, given the steps that suit a thousand clips.

    They grow more slowly than the corpus, since a large one needs fewer passes.
    """
    return float(at_a_thousand * (max(clips, 100) / 1000) ** (2 / 3))


@dataclass(frozen=True)
class Network(Schedule):
    """The settings of one network, with its input and its cost. A subclass adds its fields."""

    name: ClassVar[str]  # of its package, and in model files
    version: ClassVar[int]  # raise it when the same settings and data would train another model
    module: ClassVar[str]  # the name of the class in `module.py`

    seed: int | None = None  # loading the config replaces None with the run's seed

    @property
    def code(self) -> str:
        """A hash of a user's own code, which has no `version`; or "" for a built-in network."""
        return ""

    @property
    def identity(self) -> tuple[object, ...]:
        """All that decides a training, but for its data."""
        settings = {key: value for key, value in vars(self).items() if key != "seed"}
        if code := self.code:
            return self.version, settings, self.seed, code
        return self.version, settings, self.seed

    def checkpoint_key(self, data: Any) -> str:
        """Return the key that names the checkpoint of a training on `data`."""
        return str(data.key(*self.identity))

    @property
    def pace(self) -> Pace:
        raise NotImplementedError

    @property
    def megabytes(self) -> int:
        """The expected size of its model file and checkpoints."""
        return 100

    @property
    def starts_from(self) -> str | None:
        """The name of the model that this one needs trained first, if any."""
        return None

    @property
    def pretrained(self) -> str | None:
        """The encoder whose stored embeddings it learns from, if any."""
        return None

    def can_start_from(self, other: Network) -> bool:
        """Tell whether training can begin with the weights of a model that has `other` settings."""
        return False

    def frontend(self, audio: AudioSettings, augment: AugmentSettings, seed: int) -> Frontend:
        """Return the network's input: by default, a clip's samples at 16 kHz."""
        return Frontend("waveform", audio)

    def cost(self, examples: float) -> Cost:
        """Estimate the time, the memory and the disk that training on so many examples takes."""
        seen = self.step_count(examples) * self.batch_size
        return Cost(
            seconds=10 + seen / self.pace.gpu,
            memory_mb=8000,
            bytes_written=self.megabytes * 1e6,
            files=3,
            core_seconds=5 + seen / self.pace.core,
            sharded=False,
        )

    @classmethod
    def module_class(cls, arguments: dict[str, Any]) -> type[nn.Module]:
        """Import and return the `nn.Module` class that takes a model file's `arguments`."""
        module: type[nn.Module] = resolve_name(
            f"speechmill.networks.{cls.name}.module:{cls.module}"
        )
        return module

    @property
    def recipe_name(self) -> str:
        """The name of the class in the network's `recipe.py` that says how to train it."""
        return "Recipe"
