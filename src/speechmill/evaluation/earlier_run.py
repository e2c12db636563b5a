"""Compares two models on a run's held-out clips, which may be those of the run that made one."""

from collections.abc import Callable, Collection, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from speechmill.audio.samples import Samples
from speechmill.config.models.saved import read_saved
from speechmill.config.sampling import PICTURE_RATE
from speechmill.corpus.clips import Clip, hash_of_side, shard_name
from speechmill.corpus.model_labels import marking_column
from speechmill.corpus.names import folded
from speechmill.evaluation.stress import clips_to_stress
from speechmill.inference.listener import Listener
from speechmill.runtime.errors import DamagedFile
from speechmill.runtime.files import csv_rows, read_rows
from speechmill.store.sounds import read_sound


class Run(NamedTuple):
    """A run's clips, with the means to hear them."""

    name: str
    clips: list[Clip]
    shards: Sequence[Path]  # the folder of each one's sounds; none if those have been deleted
    model_labelled: Callable[[Sequence[str]], int]  # counts such clips, among those named


def output_folder_of(model: Path) -> Path:
    """Return the output folder that a model's file lies in, if it is where a run put it."""
    return model.resolve().parent.parent.parent


def run_beside(model: Path, rate: int) -> Run | None:
    """Return the run that made a model, with its sounds at `rate`, if the model still lies there.

    A folder that has been split again since no longer tells what the model was trained on.
    """
    output = output_folder_of(model)
    table = output / "clips.csv"
    if not (model.is_file() and table.exists() and model.resolve().parent.parent.name == "models"):
        return None
    try:
        clips = read_rows(table, Clip)
    except DamagedFile:  # that of the first release lacks a column
        return None
    hashes = read_saved(model).get("provenance", {}).get("split")  # 0.2.0 recorded none
    if hashes and hashes["train"] != hash_of_side(clips, "train"):
        return None
    count = 1 + max(int(clip.shard or 0) for clip in clips)
    places = [output / f"lmdb/waveform{rate}"]
    if rate == PICTURE_RATE:
        places.append(output / "wav")
    shards: list[Path] = []
    for place in places:
        folders = [place / shard_name(number) for number in range(count)]
        if all(folder.is_dir() for folder in folders):
            shards = folders
    marked = _model_labelled_in(table)
    return Run(output.name, clips, shards, lambda names: len(marked.intersection(names)))


def accuracy_change(
    before: Listener, after: Listener, run: Run, unfair: Collection[str] = ()
) -> dict[str, Any] | None:
    """Return two models' accuracies on held-out clips of the classes that the first one has.

    They are test clips, or else validation clips. Those whose `sound_hash` is in `unfair` are left
    out. With no such clips, return None.
    """
    for split in ("test", "val") if run.shards else ():
        held_out = [c for c in run.clips if c.split == split and c.sound_hash not in unfair]
        clips = [held_out[at] for at in clips_to_stress(held_out, before.labels)]
        if not clips:
            continue
        right = {"before": 0, "after": 0}
        for clip in clips:
            samples = read_sound(run.shards, clip.shard, clip.clip)
            right["before"] += _is_right(before, samples, clip.label)
            right["after"] += _is_right(after, samples, clip.label)
        accuracies = {when: count / len(clips) for when, count in right.items()}
        model_labelled = run.model_labelled([clip.clip for clip in clips])
        facts = {"of": run.name, "split": split, "clips": len(clips)}
        return facts | accuracies | {"model_labelled": model_labelled}
    return None


def _is_right(listener: Listener, samples: Samples, label: str) -> bool:
    likeliest = listener.labels[listener.predict(samples).probabilities.argmax()]
    return folded(likeliest) == folded(label)


def _model_labelled_in(table: Path) -> set[str]:
    """Return the names of the clips in a `clips.csv` whose labels a model made."""
    rows = csv_rows(table)
    header = next(rows)
    heading = marking_column(header)
    if not heading:
        return set()
    return {row[header.index("clip")] for row in rows if row[header.index(heading)]}
