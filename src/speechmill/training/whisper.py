"""Training a head on a frozen Whisper encoder, which therefore hears each clip only once."""

import time

import torch
from torch import Tensor

from speechmill.job import Job
from speechmill.machine import duration
from speechmill.models.file import Model
from speechmill.models.whisper import pretrained_whisper
from speechmill.settings import Frontend, WhisperSettings
from speechmill.training.batches import in_batches, load, loader_workers
from speechmill.training.clips import Clips
from speechmill.training.language import LanguageTask
from speechmill.training.task import Example, Scores
from speechmill.training.team import Member


class WhisperTask(LanguageTask):
    cpu_batch = 1024
    label_smoothing = 0.1

    def __init__(
        self, job: Job, member: Member, frontend: Frontend, settings: WhisperSettings
    ) -> None:
        super().__init__(job.layout, frontend)
        self.whisper = pretrained_whisper(settings.encoder, classes=len(self.labels))
        member.hardware.place(self.whisper).eval()
        self.heard = self._embed(self.train, job, member)
        self.heard_val = self._embed(self.val, job, member)
        self.network = head = self.whisper.head
        head.mean.copy_(self.heard.mean(0))
        head.deviation.copy_(self.heard.std(0) + 1e-4)
        self.set_schedule(settings, epochs=30, min_steps=1000, rate=1e-3)

    def example(self, index: int, seed: int) -> Example:
        return {"input": self.heard[index], "label": self.classes[index]}

    def val_example(self, index: int, view: int) -> Example:
        return {"input": self.heard_val[index]}

    def model(self, best: Scores) -> Model:
        return Model(self.whisper, self.frontend, self.labels, best["temperature"])

    @torch.no_grad()
    def _embed(self, clips: Clips, job: Job, member: Member) -> Tensor:
        hardware = member.hardware
        batches = load(
            lambda index: {"input": clips.samples(index).copy()},
            in_batches(zip(range(len(clips))), 16 if hardware.is_gpu else 2),
            hardware,
            workers=loader_workers(hardware, member.threads),
        )
        embeddings = torch.empty(len(clips), self.whisper.head.linear.in_features)
        done, started = 0, time.monotonic()
        said = started
        with hardware.autocast():
            for batch in batches:
                count = len(batch["input"])
                embeddings[done : done + count] = self.whisper.embed(batch["input"])
                done += count
                if (now := time.monotonic()) - said > 20 and member.rank == 0:
                    said, left = now, duration((now - started) / done * (len(clips) - done))
                    job.say(f"whisper: encoded {done}/{len(clips)} clips  {left} left")
        return embeddings
