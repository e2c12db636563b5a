"""Runs an enhancement model with torch."""

from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray

from speechmill.config.settings import ComputeSettings
from speechmill.networks.own.module import OwnEnhancer
from speechmill.networks.phasen.module import SpectralEnhancer
from speechmill.training.hardware import choose_hardware
from speechmill.training.task import Model


class Enhancer:
    """An enhancement model, ready for one chunk at a time."""

    def __init__(self, model: Model, compute: ComputeSettings) -> None:
        assert isinstance(model.network, SpectralEnhancer | OwnEnhancer)
        self.network = model.network
        self.frontend = model.frontend
        self.hardware = choose_hardware(compute)
        self.hardware.freeze(self.network)
        self.on_gpu = self.hardware.is_gpu

    @torch.inference_mode()
    def enhance(self, values: NDArray[Any]) -> NDArray[np.float32]:
        """Return the enhanced samples of a chunk at 16 kHz."""
        waves = torch.tensor(values, device=self.hardware.device)
        with self.hardware.autocast():
            return self.network.enhance(waves[None])[0].cpu().numpy()
