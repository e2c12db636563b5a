"""Language identification as a task: what the networks that do it have in common."""

import math
from abc import abstractmethod

import torch
from torch import Tensor
from torch.nn import functional

from speechmill.runtime.errors import SpeechmillError
from speechmill.training.calibration import Floats, fit_temperature
from speechmill.training.data import LanguageData
from speechmill.training.hardware import Hardware
from speechmill.training.inheritance import take_weights
from speechmill.training.task import Batch, Batches, Example, Forward, Model, Scores, Task

VALIDATION_VIEWS = 4  # all twenty would take longer than the training between validations


def mean_over_views(logits: Tensor) -> Tensor:
    """Return the log of the views' mean probabilities, for logits [..., views, classes]."""
    return logits.float().log_softmax(-1).logsumexp(-2) - math.log(logits.shape[-2])


class LanguageTask(Task):
    """A task of telling languages apart. Its examples hold a `label` and the network's `input`."""

    label_smoothing = 0.0

    def __init__(self, data: LanguageData) -> None:
        self.frontend = data.frontend
        self.labels = data.labels
        self.train, self.val = data.train, data.val
        if len(self.labels) < 2:
            raise SpeechmillError(f"there is only one class, {self.labels[0]}, so nothing to learn")
        self.classes = self.train.classes.tolist()

    def inherit(self, old: Model) -> None:
        take_weights(self.network, old.network, self.labels, old.labels)

    @abstractmethod
    def val_example(self, index: int, view: int) -> Example:
        """Return one view of a validation clip, the same every time."""

    def inputs(self, batch: Batch) -> Tensor:
        """Return what the network is given for a batch."""
        return batch["input"]

    def measure(self, forward: Forward, batch: Batch) -> dict[str, Tensor]:
        logits = forward(self.inputs(batch)).float()
        truth = batch["label"]
        return {
            "loss": functional.cross_entropy(logits, truth, label_smoothing=self.label_smoothing),
            "accuracy": (logits.argmax(1) == truth).float().mean(),
        }

    def val_logs(self, batches: Batches, hardware: Hardware) -> Floats:
        """Return the network's log-probabilities, as [validation clips, classes]."""
        views = min(VALIDATION_VIEWS, self.frontend.views)

        def example(number: int) -> Example:
            index, view = divmod(number, views)
            return self.val_example(index, view)

        stream = batches(example, views * len(self.val))
        with hardware.autocast():
            logits = torch.cat([self.network(self.inputs(batch)) for batch in stream])
        return mean_over_views(logits.unflatten(0, (-1, views))).cpu().numpy()

    def validate(self, batches: Batches, hardware: Hardware) -> Scores:
        logs = self.val_logs(batches, hardware)
        truth = self.val.classes
        return {
            "loss": float(-logs[range(len(truth)), truth].mean()),
            "accuracy": float((logs.argmax(1) == truth).mean()),
            "temperature": fit_temperature(logs, truth),
        }

    def model(self, best: Scores) -> Model:
        return Model(self.network, self.frontend, self.labels, best["temperature"])
