"""Enhances audio of any length with a trained PHASEN, in overlapping chunks."""

from collections.abc import Iterable, Iterator
from pathlib import Path

import numpy as np
import torch
from numpy.typing import NDArray

from speechmill.audio.samples import FULL_SCALE, Samples, Tape, quantise
from speechmill.errors import SpeechmillError
from speechmill.models.file import load_model
from speechmill.models.hardware import choose_hardware
from speechmill.models.phasen import Phasen
from speechmill.sampling import SPEECH_RATE
from speechmill.settings import ComputeSettings

CHUNK, OVERLAP = 8 * SPEECH_RATE, SPEECH_RATE
# Flat at both ends, so a chunk's edges, where the network lacks context, count for nothing.
FADE_IN = np.sin(np.linspace(0, np.pi / 2, OVERLAP, dtype=np.float32)) ** 2


class Denoiser:
    def __init__(self, path: Path | str, compute: ComputeSettings = ComputeSettings()) -> None:
        model = load_model(Path(path))
        if not isinstance(model.network, Phasen):
            raise SpeechmillError(f"{path} identifies languages; it does not enhance speech")
        self.network, self.channel = model.network, model.frontend.audio.channel
        self.hardware = choose_hardware(compute)
        self.hardware.freeze(self.network)

    def denoise(self, blocks: Iterable[Samples]) -> Iterator[Samples]:
        """Exactly as many 16 kHz samples as come in."""
        tape, tail = Tape(blocks), None
        while len(ahead := tape.peek(CHUNK + 1)):
            enhanced = self._enhance(ahead[:CHUNK])
            if tail is not None:
                enhanced[:OVERLAP] = tail + FADE_IN * (enhanced[:OVERLAP] - tail)
            if len(ahead) <= CHUNK:
                yield quantise(enhanced)
                return
            yield quantise(enhanced[:-OVERLAP])
            tail = enhanced[-OVERLAP:]
            tape.read(CHUNK - OVERLAP)

    @torch.inference_mode()
    def _enhance(self, samples: Samples) -> NDArray[np.float32]:
        waves = torch.from_numpy(samples / np.float32(FULL_SCALE)).to(self.hardware.device)
        with self.hardware.autocast():
            return self.network.enhance(waves[None])[0].cpu().numpy()
