"""PHASEN speech enhancement (Yin et al., 2020)."""

from dataclasses import dataclass
from pkgutil import resolve_name
from typing import Any, Literal

from speechmill.config.models.base import Network, Pace, steps_for
from speechmill.config.settings import Count


@dataclass(frozen=True)
class PhasenSettings(Network):
    """The settings of the enhancement network."""

    name = "phasen"
    version = 2
    module = "Phasen"
    enhances = True

    batch_size: Count = 4
    network: Literal["phasen"] = "phasen"
    preset: Literal["published", "small", "light"] = "published"
    remix: bool = True

    def auto_steps(self, examples: float) -> float:
        if self.preset == "small":
            return steps_for(examples, at_a_thousand=4500)
        if self.preset == "light":
            return steps_for(examples, at_a_thousand=18_000) / self.batch_size
        return 50 * examples / self.batch_size

    @property
    def deciding(self) -> dict[str, Any]:
        return {key: value for key, value in super().deciding.items() if key != "network"}

    def checkpoint_key(self, data: Any) -> str:
        """Return the checkpoint's key, which also covers the pairs that remixing leaves out."""
        left_out: list[str] = []
        if self.remix:
            left_out = [segment.clip for segment in data.train if not segment.additive]
        return str(data.key(*self.identity, *left_out))

    @property
    def pace(self) -> Pace:
        return Pace(core={"published": 0.17, "small": 9, "light": 80}[self.preset], gpu=200)

    @property
    def megabytes(self) -> int:
        return 800 if self.preset == "published" else 50

    @property
    def shape(self) -> dict[str, Any]:
        return {"preset": self.preset}

    @classmethod
    def settings_in(cls, saved: dict[str, Any]) -> dict[str, Any]:
        arguments = saved["arguments"]
        if "preset" in arguments:
            return {"preset": arguments["preset"]}
        return {"preset": "small" if arguments["blocks"] == 1 else "published"}

    @classmethod
    def module_class(cls, arguments: dict[str, Any]) -> Any:
        if arguments.get("preset") == "light":
            return resolve_name("speechmill.networks.phasen.light:Light")
        return super().module_class(arguments)
