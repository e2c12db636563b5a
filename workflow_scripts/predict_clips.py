"""Predicts the validation and test clips with one model."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path

from speechmill.workflow.script import Output, Store, run

import torch

from speechmill.audio.conditions import condition_names
from speechmill.config.settings import ComputeSettings
from speechmill.corpus.clips import SCORED_PARTS, Clip
from speechmill.evaluation.probabilities import Probabilities, write_predictions
from speechmill.evaluation.stress import clips_to_stress, stressed
from speechmill.inference.classifier import Classifier
from speechmill.inference.listener import Verdict
from speechmill.networks.file import load_model
from speechmill.runtime.files import read_rows
from speechmill.store.sounds import read_sound
from speechmill.training.batches import load, loader_workers
from speechmill.training.data import Clips
from speechmill.training.task import Example


def main(
    model: Path,
    clips: Path,
    stores: list[Store],
    sounds: list[Store],
    tables: list[Output],
    probabilities: list[Output],
    network: str = "",
    compute: ComputeSettings = ComputeSettings(),
    threads: int = 1,
) -> None:
    """Write the model's predictions for validation and for test.

    `tables` and `probabilities` have a file for each, in that order. `stores` have the network's
    inputs, and `sounds` the clips' samples. `network` names the class of a user's own network, and
    is empty for a built-in one.
    """
    torch.set_num_threads(threads)
    classifier = Classifier(load_model(model, network), compute)
    rows = read_rows(clips, Clip)
    hardware = classifier.hardware
    labels = classifier.model.labels
    test_has_answers = any(row.split == "test" and row.label in labels for row in rows)
    stressed_part = "test" if test_has_answers else "val"
    for part, table, saved in zip(SCORED_PARTS, tables, probabilities, strict=True):
        part_rows = [row for row in rows if row.split == part]
        dataset = Clips(part_rows, labels, stores, classifier.model.frontend)
        batches = load(
            partial(example, classifier, dataset, stores),
            ([(index,)] for index in range(len(dataset))),  # one clip in each batch
            hardware,
            workers=min(loader_workers(hardware, threads), len(dataset) // 16),
        )
        inputs = (batch["input"][0] for batch in batches)
        is_embedded = dataset.frontend.shows == "embedding"
        features = inputs if is_embedded else map(classifier.features, inputs)
        lengths = (row.seconds * dataset.frontend.rate for row in dataset.rows)
        verdicts = classifier.verdicts(zip(features, lengths, strict=True))
        result = Probabilities.of(dataset.rows, labels, verdicts, classifier.judge.threshold)
        if part == stressed_part:
            result = with_conditions(result, classifier, dataset.rows, sounds)
        write_predictions(result, probabilities=saved, table=table)


def with_conditions(
    result: Probabilities, classifier: Classifier, clips: Sequence[Clip], sounds: list[Path]
) -> Probabilities:
    """Add how some of the clips fare when they are shorter, on the telephone and in noise."""
    chosen = clips_to_stress(clips, result.labels)
    conditions = condition_names(max(clips[at].seconds for at in chosen))
    verdicts = {}
    for at in chosen:
        samples = read_sound(sounds, clips[at].shard, clips[at].clip)
        plain = Verdict(result.values[at], float(result.confidence[at]))
        verdicts[at] = stressed(classifier, samples, plain, conditions)
    return result.with_stressed(conditions, verdicts)


def example(classifier: Classifier, clips: Clips, stores: list[Path], index: int) -> Example:
    """Return one clip's stored embedding or picture, or else inputs made from its sound."""
    frontend = clips.frontend
    if frontend.shows == "embedding":
        return {"input": clips.embeddings(index)[:1]}
    if frontend.reads_pngs and frontend.shows == "plain":
        return {"input": clips.picture(index, 0)[None]}
    row = clips.rows[index]
    return {"input": classifier.inputs(read_sound(stores, row.shard, row.clip))}


if __name__ == "__main__":
    run(main)
