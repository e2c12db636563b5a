"""Trains the head alone, so the frozen encoder is run only once for each clip."""

import logging
import time

import torch
from torch import Tensor

from speechmill.machine import duration
from speechmill.networks.whisper import WhisperSettings
from speechmill.networks.whisper.module import pretrained_whisper
from speechmill.training.batches import in_batches, load
from speechmill.training.data import Clips, LanguageData
from speechmill.training.hardware import Hardware
from speechmill.training.language import LanguageTask
from speechmill.training.task import Example, Model, Scores

log = logging.getLogger(__name__)


class Recipe(LanguageTask):
    cpu_micro_batch = 1024
    label_smoothing = 0.1

    def __init__(self, settings: WhisperSettings, data: LanguageData) -> None:
        super().__init__(data)
        self.whisper = pretrained_whisper(settings.encoder, classes=len(self.labels))
        self.network = self.whisper.head
        self.set_schedule(settings, epochs=settings.epochs, min_steps=1000, rate=1e-3)

    def prepare(self, hardware: Hardware, workers: int) -> None:
        hardware.place(self.whisper).eval()
        self.embeddings = self._embed(self.train, hardware, workers)
        self.val_embeddings = self._embed(self.val, hardware, workers)
        self.whisper.head.mean.copy_(self.embeddings.mean(0))
        self.whisper.head.deviation.copy_(self.embeddings.std(0) + 1e-4)

    def example(self, index: int, seed: int) -> Example:
        return {"input": self.embeddings[index], "label": self.classes[index]}

    def val_example(self, index: int, view: int) -> Example:
        return {"input": self.val_embeddings[index]}

    def model(self, best: Scores) -> Model:
        return Model(self.whisper, self.frontend, self.labels, best["temperature"])

    @torch.no_grad()
    def _embed(self, clips: Clips, hardware: Hardware, workers: int) -> Tensor:
        batches = load(
            lambda index: {"input": clips.samples(index).copy()},
            in_batches(zip(range(len(clips))), 16 if hardware.is_gpu else 2),
            hardware,
            workers=workers,
        )
        embeddings = torch.empty(len(clips), self.whisper.head.linear.in_features)
        done, started = 0, time.monotonic()
        said = started
        with hardware.autocast():
            for batch in batches:
                count = len(batch["input"])
                embeddings[done : done + count] = self.whisper.embed(batch["input"])
                done += count
                if (now := time.monotonic()) - said > 20:
                    said, left = now, duration((now - started) / done * (len(clips) - done))
                    log.info(f"whisper: encoded {done}/{len(clips)} clips  {left} left")
        return embeddings
