"""A user's own `nn.Module`, named in the config as `module:Class`."""

from dataclasses import dataclass, field
from typing import Annotated, Any, Literal

from annotated_types import MinLen

from speechmill.config.models.base import Network, Pace, steps_for
from speechmill.config.models.own_code import code_hash
from speechmill.config.settings import AudioSettings, AugmentSettings, Count, Frontend


@dataclass(frozen=True)
class OwnSettings(Network):
    """The settings of a user's own network: its class, its input and its arguments."""

    name = "own"
    version = 1
    module = "Own"
    pace = Pace(core=50)

    network: Annotated[str, MinLen(3)] = ""  # as module:Class; the config always gives it
    input: Literal["waveform", "plain", "augmented"] = "waveform"
    arguments: dict[str, Any] = field(default_factory=dict)

    @property
    def code(self) -> str:
        return code_hash(self.network)

    def auto_steps(self, examples: float) -> float:
        return steps_for(examples, at_a_thousand=4000)

    def frontend(self, audio: AudioSettings, augment: AugmentSettings, seed: int) -> Frontend:
        if self.input == "waveform":
            return Frontend("waveform", audio)
        return Frontend.of_pictures(self.input, audio, augment, seed)

    @property
    def shape(self) -> dict[str, Any]:
        return {"input": self.input, "arguments": self.arguments}

    @classmethod
    def settings_in(cls, saved: dict[str, Any]) -> dict[str, Any]:
        return {"input": saved["frontend"]["shows"], "arguments": saved["arguments"]["own"]}


@dataclass(frozen=True)
class OwnEnhancerSettings(Network):
    """The settings of a user's own network that enhances speech."""

    name = "own"
    version = 1
    enhances = True
    pace = Pace(core=5, gpu=200)

    batch_size: Count = 4
    network: Annotated[str, MinLen(3)] = ""
    arguments: dict[str, Any] = field(default_factory=dict)
    remix: bool = True

    @property
    def code(self) -> str:
        return code_hash(self.network)

    @property
    def recipe(self) -> str:
        return "enhancing:Recipe"

    def auto_steps(self, examples: float) -> float:
        return steps_for(examples, at_a_thousand=4500)

    @property
    def shape(self) -> dict[str, Any]:
        return {"arguments": self.arguments}

    @classmethod
    def settings_in(cls, saved: dict[str, Any]) -> dict[str, Any]:
        return {"arguments": saved["arguments"]["own"]}
