"""PHASEN speech enhancement (Yin et al., 2020)."""

from dataclasses import dataclass
from typing import Any, Literal

from speechmill.config.models.base import Network, Pace, steps_for
from speechmill.config.settings import Count


@dataclass(frozen=True)
class PhasenSettings(Network):
    name, version, module = "phasen", 2, "Phasen"

    batch_size: Count = 4
    preset: Literal["published", "small"] = "published"
    remix: bool = True

    def auto_steps(self, examples: float) -> float:
        if self.preset == "small":
            return steps_for(examples, at_a_thousand=4500)
        return 50 * examples / self.batch_size

    def checkpoint_key(self, data: Any) -> str:
        """Which pairs are left out of remixing decides the training too."""
        left_out = [segment.clip for segment in data.train if self.remix and not segment.additive]
        return str(data.key(*self.identity, *left_out))

    @property
    def pace(self) -> Pace:
        return Pace(core=0.17 if self.preset == "published" else 9, gpu=200)

    @property
    def megabytes(self) -> int:
        return 800 if self.preset == "published" else 50
