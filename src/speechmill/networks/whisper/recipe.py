"""Trains a frozen Whisper model's head, on stored embeddings."""

import math
from abc import abstractmethod

import numpy as np
import torch
from torch import Tensor

from speechmill.config.models.whisper import WhisperSettings
from speechmill.networks.whisper.module import Whisper
from speechmill.networks.whisper.pretrained import load_encoder
from speechmill.runtime.errors import SpeechmillError
from speechmill.store.embeddings import VIEWS
from speechmill.training.data import LanguageData
from speechmill.training.hardware import Hardware
from speechmill.training.inheritance import take_weights
from speechmill.training.language import LanguageTask
from speechmill.training.task import Batches, Example, Model, Scores

MOST_SAMPLED = 20_000  # training clips that a ridge regression is fitted on
SAMPLE = 2000  # clips whose stored embeddings give the head its mean and deviation


class WhisperTask(LanguageTask):
    """What this training and `tuning` share. `sampled` has training clips from every class."""

    whisper: Whisper
    label_smoothing = 0.1

    def __init__(self, data: LanguageData) -> None:
        super().__init__(data)
        by_class = np.argsort(self.train.classes, kind="stable")
        count = min(len(by_class), MOST_SAMPLED)
        self.sampled = [int(by_class[at * len(by_class) // count]) for at in range(count)]

    @abstractmethod
    def sampled_embeddings(self) -> Tensor:
        """Return the finished model's embeddings [clips, views, features] of `sampled`."""

    @abstractmethod
    def val_embeddings(self, batches: Batches, hardware: Hardware) -> Tensor:
        """Return the embeddings [clips, features] of the whole, clean validation clips."""

    def model(self, best: Scores) -> Model:
        origin = self.whisper.origin
        return Model(self.whisper, self.frontend, self.labels, best["temperature"], origin=origin)


class Recipe(WhisperTask):
    """The training of a Whisper model's head. The encoder joins it again when it is saved."""

    cpu_micro_batch = 1024

    def __init__(self, settings: WhisperSettings, data: LanguageData) -> None:
        super().__init__(data)
        assert data.encoder
        self.whisper = load_encoder(data.encoder, classes=len(self.labels))
        head = self.whisper.head
        self.network = head
        stride = math.ceil(len(self.train) / SAMPLE)
        some = range(0, len(self.train), stride)
        embeddings = np.concatenate([self.train.embeddings(index) for index in some])
        head.mean.copy_(torch.from_numpy(embeddings.mean(0)))
        head.deviation.copy_(torch.from_numpy(embeddings.std(0) + 1e-4))
        self.set_schedule(settings, rate=1e-3)

    def inherit(self, old: Model) -> None:
        """Take the old head, which means something only on the same encoder."""
        assert isinstance(old.network, Whisper)
        ours, theirs = self.whisper.encoder.state_dict(), old.network.encoder.state_dict()
        same_layers = ours.keys() == theirs.keys() and self.whisper.thins == old.network.thins
        if not (same_layers and all(ours[name].equal(theirs[name]) for name in ours)):
            raise SpeechmillError(
                "start_from: that model was trained on another encoder; set `encoder` to "
                f"{old.origin or 'the folder that it had'}"
            )
        take_weights(self.network, old.network.head, self.labels, old.labels)

    def example(self, index: int, seed: int) -> Example:
        embedding = self.train.embeddings(index)[seed % len(VIEWS)]
        return {"input": embedding, "label": self.classes[index]}

    def val_example(self, index: int, view: int) -> Example:
        return {"input": self.val.embeddings(index)[0]}  # of the whole, clean clip

    def sampled_embeddings(self) -> Tensor:
        return torch.from_numpy(np.stack([self.train.embeddings(at) for at in self.sampled]))

    def val_embeddings(self, batches: Batches, hardware: Hardware) -> Tensor:
        clean = [self.val.embeddings(at)[0] for at in range(len(self.val))]
        return torch.from_numpy(np.stack(clean))
