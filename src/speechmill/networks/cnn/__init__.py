"""YerevaNN's convolutional network over spectrogram pictures."""

from dataclasses import dataclass
from typing import Annotated, Literal

from annotated_types import Interval

from speechmill.networks.base import Network
from speechmill.settings import AudioSettings, AugmentSettings, Frontend, Pictures


@dataclass(frozen=True)
class CnnSettings(Network):
    name, version, module = "cnn", 1, "Cnn"

    network: Literal["cnn"] = "cnn"
    preset: Literal["modern", "caffe"] = "modern"
    pictures: Pictures = "plain"
    dropout: Annotated[float, Interval(ge=0, lt=1)] = 0.5
    start_from: str | None = None

    @property
    def epochs(self) -> int:
        return 30 if self.pictures == "plain" else 60

    @property
    def starts_from(self) -> str | None:
        return self.start_from

    def can_start_from(self, other: Network) -> bool:
        return isinstance(other, CnnSettings) and other.preset == self.preset

    def frontend(self, audio: AudioSettings, augment: AugmentSettings, seed: int) -> Frontend:
        return Frontend.of_pictures(self.pictures, audio, augment, seed)
