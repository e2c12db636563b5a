"""Trains the head alone, on stored embeddings."""

import math

import numpy as np
import torch

from speechmill.config.models.whisper import WhisperSettings
from speechmill.networks.whisper.pretrained import load_encoder
from speechmill.store.embeddings import VIEWS
from speechmill.training.data import LanguageData
from speechmill.training.language import LanguageTask
from speechmill.training.task import Example, Model, Scores

SAMPLE = 2000  # clips whose embeddings give the head its mean and deviation


class Recipe(LanguageTask):
    """The training of a Whisper model's head. The encoder joins it again when it is saved."""

    cpu_micro_batch = 1024
    label_smoothing = 0.1

    def __init__(self, settings: WhisperSettings, data: LanguageData) -> None:
        super().__init__(data)
        assert data.start  # the encoder's file
        self.whisper = load_encoder(data.start, classes=len(self.labels))
        head = self.whisper.head
        self.network = head
        stride = math.ceil(len(self.train) / SAMPLE)
        sampled = range(0, len(self.train), stride)
        embeddings = np.concatenate([self.train.embeddings(index) for index in sampled])
        head.mean.copy_(torch.from_numpy(embeddings.mean(0)))
        head.deviation.copy_(torch.from_numpy(embeddings.std(0) + 1e-4))
        self.set_schedule(settings, rate=1e-3)

    def example(self, index: int, seed: int) -> Example:
        embedding = self.train.embeddings(index)[seed % len(VIEWS)]
        return {"input": embedding, "label": self.classes[index]}

    def val_example(self, index: int, view: int) -> Example:
        return {"input": self.val.embeddings(index)[0]}  # of the whole, clean clip

    def model(self, best: Scores) -> Model:
        return Model(
            self.whisper,
            self.frontend,
            self.labels,
            best["temperature"],
            origin=self.whisper.origin,
        )
