"""OpenAI's pretrained Whisper encoder, frozen, with a linear head."""

from dataclasses import dataclass
from typing import Literal

from speechmill.networks.base import Network


@dataclass(frozen=True)
class WhisperSettings(Network):
    name, version, module = "whisper", 1, "Whisper"
    epochs, megabytes = 30, 400
    examples_a_second = 1000  # most of the time goes to encoding each clip once

    network: Literal["whisper"] = "whisper"
    encoder: str = "openai/whisper-small"
