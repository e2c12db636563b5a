"""Training a user's network on whole clips or pictures, with AdamW."""

import inspect

import torch
from torch.utils.data import default_collate

from speechmill.config.models.own import OwnSettings
from speechmill.config.models.own_code import import_class
from speechmill.networks.cnn.recipe import PictureTask
from speechmill.networks.own.module import Own
from speechmill.runtime.errors import SpeechmillError
from speechmill.training.data import LanguageData
from speechmill.training.task import Batch, Example


class Recipe(PictureTask):
    """The training of a user's network, which is shown either pictures or samples."""

    cpu_micro_batch = 32
    label_smoothing = 0.1

    def __init__(self, settings: OwnSettings, data: LanguageData) -> None:
        super().__init__(data)
        name = settings.network
        build = import_class(name)
        classes = len(self.labels)
        try:
            inspect.signature(build).bind(classes=classes, **settings.arguments)
        except TypeError as error:
            raise SpeechmillError(
                f"{name} must take `classes` and its `arguments`: {error}"
            ) from None
        self.network = Own(build, source=name, classes=classes, own=settings.arguments)
        self._try_network(name)
        self.set_schedule(settings, rate=1e-3)

    def _try_network(self, name: str) -> None:
        """Run the network on two clips, and refuse it unless it gives logits of the right shape.

        This also gives lazy layers their sizes.
        """
        classes = len(self.labels)
        self.network.eval()
        with torch.no_grad():
            batch = default_collate([self.val_example(0, 0)] * 2)
            logits = self.network(self.inputs(batch))
        shape = getattr(logits, "shape", type(logits))  # it may not even be a tensor
        if shape != (2, classes):
            raise SpeechmillError(
                f"{name} should give logits [2, {classes}] for 2 clips, not {shape}"
            )

    def example(self, index: int, seed: int) -> Example:
        if self.frontend.is_picture:
            return super().example(index, seed)
        return {"input": self.train.samples(index).copy(), "label": self.classes[index]}

    def val_example(self, index: int, view: int) -> Example:
        if self.frontend.is_picture:
            return super().val_example(index, view)
        return {"input": self.val.samples(index).copy()}

    def inputs(self, batch: Batch) -> torch.Tensor:
        return super().inputs(batch) if self.frontend.is_picture else batch["input"]
