"""A compact time-delay network with statistics pooling, for training from scratch."""

from dataclasses import dataclass
from typing import Annotated, Any, Literal

from annotated_types import Ge, Interval

from speechmill.config.models.base import Network, Pace, steps_for


@dataclass(frozen=True)
class TdnnSettings(Network):
    """The settings of the time-delay network."""

    name = "tdnn"
    version = 2
    module = "Tdnn"

    network: Literal["tdnn"] = "tdnn"
    width: Annotated[int, Interval(ge=8, le=4096)] = 256
    crop_seconds: Annotated[float, Ge(0.5)] = 3.0

    @property
    def pace(self) -> Pace:
        return Pace(core=320 * (256 / self.width) ** 1.5 * 3 / self.crop_seconds)

    def auto_steps(self, examples: float) -> float:
        return steps_for(examples, at_a_thousand=4500)

    @property
    def shape(self) -> dict[str, Any]:
        return {"width": self.width}

    @classmethod
    def settings_in(cls, saved: dict[str, Any]) -> dict[str, Any]:
        return {"width": saved["arguments"]["width"]}
