"""OpenAI's pretrained Whisper encoder with a linear head: frozen, or cut short and fine-tuned."""

from dataclasses import dataclass
from pkgutil import resolve_name
from typing import Annotated, Any, Literal

from annotated_types import Ge

from speechmill.config.models.base import Network, Pace, steps_for
from speechmill.config.settings import AudioSettings, AugmentSettings, Frontend


@dataclass(frozen=True)
class WhisperSettings(Network):
    """The settings of a linear head on a Whisper encoder.

    With `tuned_layers`, only so many of the encoder's first layers are kept, and they learn too.
    """

    name = "whisper"
    version = 2
    module = "Whisper"

    network: Literal["whisper"] = "whisper"
    encoder: str = "openai/whisper-small"
    tuned_layers: Annotated[int, Ge(0)] = 0

    @property
    def pace(self) -> Pace:
        if self.tuned_layers:  # measured with whisper-tiny, and with the fitting of the head
            return Pace(core=60 / self.tuned_layers, gpu=500)
        return Pace(core=10_000, gpu=20_000)

    @property
    def megabytes(self) -> int:
        return 100 if self.tuned_layers else 300

    @property
    def pretrained(self) -> str | None:
        if self.tuned_layers and self.start_from:  # that model brings its own layers
            return None
        return self.start_file or self.encoder  # a head means something only on its own encoder

    @property
    def embedded_by(self) -> str | None:
        return None if self.tuned_layers else self.pretrained

    @property
    def deciding(self) -> dict[str, Any]:
        settings = super().deciding
        if not self.tuned_layers:
            del settings["tuned_layers"]
        return settings

    @property
    def shape(self) -> dict[str, Any]:
        return {"tuned_layers": self.tuned_layers}

    @classmethod
    def settings_in(cls, saved: dict[str, Any]) -> dict[str, Any]:
        settings = {"tuned_layers": saved["arguments"].get("tuned_layers", 0)}
        if saved.get("origin"):
            settings["encoder"] = saved["origin"].partition("@")[0]
        return settings

    @property
    def recipe(self) -> str:
        return "tuning:Recipe" if self.tuned_layers else "recipe:Recipe"

    @classmethod
    def module_class(cls, arguments: dict[str, Any]) -> Any:
        if "tuned_layers" in arguments:
            return resolve_name("speechmill.networks.whisper.tuned:TunedWhisper")
        if "decoder_depth" in arguments:
            return resolve_name("speechmill.networks.whisper.language_token:LanguageToken")
        return super().module_class(arguments)

    def auto_steps(self, examples: float) -> float:
        if self.tuned_layers:
            return steps_for(examples, at_a_thousand=300)
        return max(1000, 30 * examples / self.batch_size)

    def frontend(self, audio: AudioSettings, augment: AugmentSettings, seed: int) -> Frontend:
        return Frontend("unrepeated" if self.tuned_layers else "embedding", audio)
