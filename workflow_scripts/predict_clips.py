"""Predicts the validation and test clips with one model."""

from functools import partial
from pathlib import Path

from speechmill.workflow.script import Output, Store, run

import numpy as np
import torch

from speechmill.corpus.clips import SCORED_PARTS, Clip
from speechmill.evaluation.classifier import Classifier
from speechmill.evaluation.probabilities import Probabilities, write_predictions
from speechmill.files import read_rows
from speechmill.settings import ComputeSettings
from speechmill.training.batches import load, loader_workers
from speechmill.training.data import Clips
from speechmill.training.task import Example


def main(
    model: Path,
    clips: Path,
    stores: list[Store],
    tables: list[Output],
    probabilities: list[Output],
    compute: ComputeSettings = ComputeSettings(),
    threads: int = 1,
) -> None:
    """`tables` and `probabilities` are for validation and then for test."""
    torch.set_num_threads(threads)
    classifier, rows = Classifier(model, compute), read_rows(clips, Clip)
    hardware, labels = classifier.hardware, classifier.model.labels
    embedded = classifier.model.frontend.shows == "embedding"
    for part, table, saved in zip(SCORED_PARTS, tables, probabilities, strict=True):
        own = Clips([r for r in rows if r.split == part], labels, stores, classifier.model.frontend)
        batches = load(
            partial(example, classifier, own),
            ([(index,)] for index in range(len(own))),
            hardware,
            workers=min(loader_workers(hardware, threads), len(own) // 16),
        )
        values = np.empty((len(own), len(labels)), np.float32)
        for index, batch in enumerate(batches):
            values[index] = classifier.probabilities(batch["input"][0], embedded=embedded)
        result = Probabilities(own.names, [r.file for r in own.rows], labels, own.classes, values)
        write_predictions(result, probabilities=saved, table=table)


def example(classifier: Classifier, clips: Clips, index: int) -> Example:
    frontend = clips.frontend
    if frontend.shows == "embedding":
        return {"input": clips.embeddings(index)[:1]}
    if frontend.reads_pngs:
        return {"input": np.stack([clips.picture(index, view) for view in range(frontend.views)])}
    return {"input": classifier.inputs(clips.samples(index), clips.names[index])}


if __name__ == "__main__":
    run(main)
