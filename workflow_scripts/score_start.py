"""Measures what carrying on from a model file has cost on that model's classes."""

from pathlib import Path

from speechmill.workflow.script import Output, Store, run

import torch

from speechmill.config.settings import ComputeSettings
from speechmill.corpus.clips import SCORED_PARTS, Clip
from speechmill.corpus.names import folded
from speechmill.evaluation.earlier_run import Run, accuracy_change, run_beside
from speechmill.inference.classifier import Classifier
from speechmill.networks.file import load_model
from speechmill.prepare.own_columns import OwnColumns
from speechmill.runtime.files import read_rows, write_json


def main(
    start: Path,
    model: Path,
    clips: Path,
    columns: Path,
    sounds: list[Store],
    summary: Output,
    network: str = "",
    compute: ComputeSettings = ComputeSettings(),
    threads: int = 1,
) -> None:
    """Compare the `start` with the `model`, on this run's `clips` and on those of its own run.

    `network` names the class of a user's own network.
    """
    torch.set_num_threads(threads)
    old = Classifier(load_model(start, network), compute)
    new = Classifier(load_model(model, network), compute)
    model_labelled = OwnColumns.read(columns).model_labelled
    this_run = Run("this run", read_rows(clips, Clip), sounds, model_labelled)
    old_run = run_beside(start, old.frontend.rate)
    runs = [this_run, old_run] if old_run else [this_run]

    # A clip that either model has trained on would flatter that one.
    trained_on = {clip.sound_hash for own in runs for clip in own.clips if clip.split == "train"}
    changes = [accuracy_change(old, new, own, unfair=trained_on) for own in runs]
    held_out = [clip for clip in this_run.clips if clip.split in SCORED_PARTS]
    old_training = {c.sound_hash for own in runs[1:] for c in own.clips if c.split == "train"}
    facts = {
        "file": "/".join(start.parts[-4:]) if old_run else start.name,
        "added": lacking(new.labels, old.labels),
        "dropped": lacking(old.labels, new.labels),
        "old_classes": [change for change in changes if change],
        "trained_on": sum(clip.sound_hash in old_training for clip in held_out),
    }
    write_json(summary, facts)


def lacking(labels: list[str], others: list[str]) -> list[str]:
    """Return the labels that are not among the others."""
    known = set(map(folded, others))
    return [label for label in labels if folded(label) not in known]


if __name__ == "__main__":
    run(main)
