"""OpenAI's pretrained Whisper encoder, frozen, with a linear head."""

from dataclasses import dataclass
from typing import Literal

from speechmill.config.models.base import Network, Pace
from speechmill.config.settings import AudioSettings, AugmentSettings, Frontend


@dataclass(frozen=True)
class WhisperSettings(Network):
    """The settings of a linear head that learns from a Whisper encoder's embeddings."""

    name = "whisper"
    version = 2
    module = "Whisper"
    pace = Pace(core=10_000, gpu=20_000)
    megabytes = 300

    network: Literal["whisper"] = "whisper"
    encoder: str = "openai/whisper-small"

    @property
    def pretrained(self) -> str:
        return self.encoder

    def auto_steps(self, examples: float) -> float:
        return max(1000, 30 * examples / self.batch_size)

    def frontend(self, audio: AudioSettings, augment: AugmentSettings, seed: int) -> Frontend:
        return Frontend("embedding", audio)
