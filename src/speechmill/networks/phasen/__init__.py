"""PHASEN speech enhancement (Yin et al., 2020)."""

from dataclasses import dataclass
from typing import Literal

from speechmill.networks.base import Network
from speechmill.settings import Count


@dataclass(frozen=True)
class PhasenSettings(Network):
    name, version, module = "phasen", 1, "Phasen"
    epochs, examples_a_second = 50, 200

    batch_size: Count = 4
    preset: Literal["published", "small"] = "published"
    remix: bool = True

    @property
    def megabytes(self) -> int:
        return 800 if self.preset == "published" else 50
