"""What every network says about itself."""

from dataclasses import dataclass
from pkgutil import resolve_name
from typing import TYPE_CHECKING, Any, ClassVar, NamedTuple

from speechmill.config.settings import AudioSettings, AugmentSettings, Frontend, Schedule
from speechmill.runtime.machine import Cost

if TYPE_CHECKING:
    from torch import nn


class Pace(NamedTuple):
    """Training examples a second."""

    core: float  # measured on one core with bfloat16
    gpu: float = 3000  # an estimate


def steps_for(clips: float, *, at_a_thousand: int) -> float:
    """Grows more slowly than the corpus, since a large one needs fewer passes."""
    return float(at_a_thousand * (max(clips, 100) / 1000) ** (2 / 3))


@dataclass(frozen=True)
class Network(Schedule):
    """A subclass's fields are the network's settings."""

    name: ClassVar[str]  # of its package, and in model files
    version: ClassVar[int]  # raise it when the same settings and data would train another model
    module: ClassVar[str]  # the name of the class in `module.py`

    seed: int | None = None  # `config` settles None as the run's

    @property
    def code(self) -> str:
        """Stands for code that has no `version`."""
        return ""

    @property
    def identity(self) -> tuple[object, ...]:
        """All that decides a training, but for its data."""
        settings = {key: value for key, value in vars(self).items() if key != "seed"}
        return self.version, settings, self.seed, *filter(None, [self.code])

    def checkpoint_key(self, data: Any) -> str:
        """Names the checkpoint of a training on that data."""
        return str(data.key(*self.identity))

    @property
    def pace(self) -> Pace:
        raise NotImplementedError

    @property
    def megabytes(self) -> int:
        """Of its model file and checkpoints."""
        return 100

    @property
    def starts_from(self) -> str | None:
        """The model that this one needs trained first."""
        return None

    @property
    def pretrained(self) -> str | None:
        """The encoder whose stored embeddings it learns from."""
        return None

    def can_start_from(self, other: Network) -> bool:
        return False

    def frontend(self, audio: AudioSettings, augment: AugmentSettings, seed: int) -> Frontend:
        """The network's input: by default, a clip's samples at 16 kHz."""
        return Frontend("waveform", audio)

    def cost(self, examples: float) -> Cost:
        seen = self.step_count(examples) * self.batch_size
        on_gpu, on_core = 10 + seen / self.pace.gpu, 5 + seen / self.pace.core
        return Cost(on_gpu, 8000, self.megabytes * 1e6, 3, core_seconds=on_core, sharded=False)

    @classmethod
    def module_class(cls, arguments: dict[str, Any]) -> type[nn.Module]:
        """That which takes a model file's `arguments`."""
        module: type[nn.Module] = resolve_name(
            f"speechmill.networks.{cls.name}.module:{cls.module}"
        )
        return module

    @property
    def recipe_name(self) -> str:
        """Of the class in `recipe.py`."""
        return "Recipe"
