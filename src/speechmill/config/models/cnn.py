"""Convolutional networks over spectrogram pictures: YerevaNN's, and a compact one."""

from dataclasses import dataclass
from pkgutil import resolve_name
from typing import Annotated, Any, Literal

from annotated_types import Interval

from speechmill.config.models.base import Network, Pace, steps_for
from speechmill.config.settings import AudioSettings, AugmentSettings, Frontend, Pictures


@dataclass(frozen=True)
class CnnSettings(Network):
    """The settings of a convolutional network over pictures."""

    name = "cnn"
    version = 1
    module = "Cnn"

    network: Literal["cnn"] = "cnn"
    preset: Literal["auto", "compact", "modern", "caffe"] = "auto"  # loading replaces auto
    pictures: Pictures = "plain"
    dropout: Annotated[float, Interval(ge=0, lt=1)] = 0.5

    def auto_steps(self, examples: float) -> float:
        if self.preset == "compact":
            return steps_for(examples, at_a_thousand=4000 if self.pictures == "plain" else 7000)
        passes = 30 if self.pictures == "plain" else 60
        return max(200, passes * examples / self.batch_size)

    @property
    def pace(self) -> Pace:
        return Pace(core=320 if self.preset == "compact" else 19)

    @property
    def recipe(self) -> str:
        return f"recipe:{self.preset.title()}Recipe"

    @classmethod
    def module_class(cls, arguments: dict[str, Any]) -> Any:
        if arguments.get("preset") == "compact":
            return resolve_name("speechmill.networks.cnn.compact:Compact")
        return super().module_class({})

    @property
    def deciding(self) -> dict[str, Any]:
        return super().deciding | {"start_from": self.starts_from}

    @property
    def shape(self) -> dict[str, Any]:
        return {"preset": self.preset}

    @classmethod
    def settings_in(cls, saved: dict[str, Any]) -> dict[str, Any]:
        arguments = saved["arguments"]
        if "preset" in arguments:
            return {"preset": arguments["preset"]}
        return {"preset": "modern" if arguments["batch_norm"] else "caffe"}

    def frontend(self, audio: AudioSettings, augment: AugmentSettings, seed: int) -> Frontend:
        return Frontend.of_pictures(self.pictures, audio, augment, seed)
