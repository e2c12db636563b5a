"""Training a user's network to enhance speech, with PHASEN's loss and AdamW."""

import inspect

import torch
from torch import Tensor

from speechmill.config.models.own import OwnEnhancerSettings
from speechmill.config.models.own_code import import_class
from speechmill.networks.own.module import OwnEnhancer
from speechmill.networks.phasen.module import compressed_loss, level, stft
from speechmill.runtime.errors import SpeechmillError
from speechmill.training.data import PairData
from speechmill.training.enhancement import EnhancementTask
from speechmill.training.task import Batch, Forward


class Recipe(EnhancementTask):
    """The training of a user's network, which turns noisy waves into clean ones."""

    cpu_micro_batch = 4

    def __init__(self, settings: OwnEnhancerSettings, data: PairData) -> None:
        super().__init__(data, remix=settings.remix, crop=data.frontend.clip_samples)
        name = settings.network
        build = import_class(name)
        try:
            inspect.signature(build).bind(**settings.arguments)
        except TypeError as error:
            raise SpeechmillError(f"{name} must take its `arguments`: {error}") from None
        self.network = OwnEnhancer(build, source=name, own=settings.arguments)
        with torch.no_grad():  # this checks its output, and gives lazy layers their sizes
            self.network.eval()(torch.zeros(2, self.crop))
        self.set_schedule(settings, rate=1e-3)

    def measure(self, forward: Forward, batch: Batch) -> dict[str, Tensor]:
        scale = level(batch["noisy"])
        estimate = forward(batch["noisy"])
        return {"loss": compressed_loss(stft(estimate / scale), stft(batch["clean"] / scale))}
