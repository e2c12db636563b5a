"""A trained language model's probabilities for one clip. The workflow and `identify` share it."""

from pathlib import Path
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray

from speechmill.audio.samples import Samples, to_length
from speechmill.errors import SpeechmillError
from speechmill.networks.file import load_model
from speechmill.settings import ComputeSettings
from speechmill.training.calibration import Floats, calibrated
from speechmill.training.hardware import choose_hardware
from speechmill.training.language import mean_over_views


class Classifier:
    def __init__(self, path: Path, compute: ComputeSettings) -> None:
        self.model = load_model(path)
        if not self.model.labels:
            raise SpeechmillError(f"{path} enhances speech; it does not identify languages")
        self.hardware = choose_hardware(compute)
        self.hardware.freeze(self.model.network)

    def inputs(self, samples: Samples, clip: str) -> NDArray[Any]:
        """[views, ...] for a clip at the front end's rate."""
        frontend = self.model.frontend
        if not frontend.is_picture:
            return to_length(samples, *frontend.lengths)[None].copy()
        from speechmill.spectrogram.draw import draw_clip  # numba is slow to import

        return np.stack(list(draw_clip(samples, clip, frontend)))

    @torch.inference_mode()
    def probabilities(self, inputs: torch.Tensor, *, embedded: bool = False) -> Floats:
        """Clips are never batched together, so that rounding cannot depend on their company."""
        network = self.model.network.get_submodule("head" if embedded else "")
        parts = inputs.to(self.hardware.device).split(32 if self.hardware.is_gpu else 1)
        with self.hardware.autocast():
            logits = torch.cat([network(part) for part in parts])
        return calibrated(mean_over_views(logits).cpu().numpy(), self.model.temperature)
