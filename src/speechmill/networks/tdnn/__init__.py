"""A compact time-delay network with statistics pooling, for training from scratch."""

from dataclasses import dataclass
from typing import Annotated, Literal

from annotated_types import Ge, Interval

from speechmill.networks.base import Network


@dataclass(frozen=True)
class TdnnSettings(Network):
    name, version, module = "tdnn", 1, "Tdnn"
    epochs = 100

    network: Literal["tdnn"] = "tdnn"
    width: Annotated[int, Interval(ge=8, le=4096)] = 256
    crop_seconds: Annotated[float, Ge(0.5)] = 3.0
