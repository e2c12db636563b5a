"""The base class of each network's settings: what a run must know before it imports torch."""

import os
from dataclasses import dataclass
from pkgutil import resolve_name
from typing import TYPE_CHECKING, Any, ClassVar, NamedTuple

from speechmill.config.settings import AudioSettings, AugmentSettings, Frontend, Schedule
from speechmill.runtime.machine import Cost

if TYPE_CHECKING:
    from torch import nn


CARRYING_ON = 0.25  # of the usual learning rate, so that a model keeps more of what it knew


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
    enhances: ClassVar[bool] = False  # whether it enhances speech, or else identifies languages

    seed: int | None = None  # loading the config replaces None with the run's seed
    start_from: str | None = None  # another model's name, or a file, which loading makes absolute

    @property
    def code(self) -> str:
        """A hash of a user's own code, which has no `version`; or "" for a built-in network."""
        return ""

    @property
    def identity(self) -> tuple[object, ...]:
        """All that decides a training, but for its data."""
        if code := self.code:
            return self.version, self.deciding, self.seed, code
        return self.version, self.deciding, self.seed

    @property
    def deciding(self) -> dict[str, Any]:
        """The settings in `identity`. A model to start from counts as data, by its weights.

        Checkpoints are named after them, so a new setting may join them only where it is used.
        """
        apart = ("seed", "start_from")
        return {key: value for key, value in vars(self).items() if key not in apart}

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
        return None if self.start_file else self.start_from

    @property
    def start_file(self) -> str | None:
        """The model file of an earlier run that this one carries on from, if any."""
        return self.start_from if os.path.isabs(self.start_from or "") else None

    @property
    def pretrained(self) -> str | None:
        """The pretrained encoder that it is built on, if one has to be fetched."""
        return None

    @property
    def embedded_by(self) -> str | None:
        """The encoder whose stored embeddings it learns from, if any."""
        return None

    @property
    def shape(self) -> dict[str, Any]:
        """The settings that decide its layers. A model that it starts from must have the same."""
        return {}

    @classmethod
    def settings_in(cls, saved: dict[str, Any]) -> dict[str, Any]:
        """Return the settings that give the layers of a model, from what its file holds."""
        return {}

    def rate(self, usual: float) -> float:
        return super().rate(usual * CARRYING_ON if self.start_file else usual)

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
    def recipe(self) -> str:
        """The class in the network's package that says how to train it, as module:Class."""
        return "recipe:Recipe"
