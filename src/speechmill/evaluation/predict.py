"""Predicts the validation and test clips with one model."""

from functools import partial

import numpy as np
import torch

from speechmill.evaluation.classifier import Classifier
from speechmill.evaluation.probabilities import Probabilities, publish_predictions
from speechmill.job import Job
from speechmill.layout import SCORED_PARTS
from speechmill.training.batches import load, loader_workers
from speechmill.training.clips import Clips
from speechmill.training.task import Example


def predict(job: Job, *, name: str) -> None:
    torch.set_num_threads(job.threads)
    classifier = Classifier(job.layout.model(name), job.compute)
    hardware = classifier.hardware
    for part in SCORED_PARTS:
        clips = Clips(job.layout, part, classifier.model.frontend)
        batches = load(
            partial(_example, classifier, clips),
            ([(index,)] for index in range(len(clips))),
            hardware,
            workers=min(loader_workers(hardware, job.threads), len(clips) // 16),
        )
        values = np.empty((len(clips), len(clips.labels)), np.float32)
        for index, batch in enumerate(batches):
            values[index] = classifier.probabilities(batch["input"][0])
        result = Probabilities(clips.names, clips.sources, clips.labels, clips.classes, values)
        publish_predictions(job, name, part, result)


def _example(classifier: Classifier, clips: Clips, index: int) -> Example:
    frontend = clips.frontend
    if frontend.reads_pngs:
        return {"input": np.stack([clips.picture(index, view) for view in range(frontend.views)])}
    return {"input": classifier.inputs(clips.samples(index), clips.names[index])}
