"""Lists every input that could not be used, for language identification and for enhancement."""

from pathlib import Path

from speechmill.workflow.script import Output, run

from speechmill.corpus.clips import Clip, Utterance
from speechmill.runtime.files import read_rows, write_csv

# The table's `branch`, for each `split` that marks a pair or a noise as unusable.
BRANCHES = {"rejected": "enhancement", "noise": "noise"}


def main(clips: list[Path], utterances: list[Path], table: Output) -> None:
    """Write a row for each rejected clip, pair and noise. Either list of tables may be empty."""
    clip_rows = [
        (clip.file, clip.reason, clip.label, clip.clip, "corpus")
        for path in clips
        for clip in read_rows(path, Clip)
        if clip.split == "rejected"
    ]
    pair_rows = [
        (pair.file, pair.reason, "", pair.clip, BRANCHES[pair.split])  # a pair has no label
        for path in utterances
        for pair in read_rows(path, Utterance)
        if pair.split in BRANCHES
    ]
    write_csv(table, ["file", "reason", "label", "clip", "branch"], sorted(clip_rows + pair_rows))


if __name__ == "__main__":
    run(main)
