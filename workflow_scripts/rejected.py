"""Lists every input that could not be used, of both branches."""

from pathlib import Path

from speechmill.workflow.script import Output, run

from speechmill.corpus.clips import Clip, Utterance
from speechmill.runtime.files import read_rows, write_csv

BRANCHES = {"rejected": "enhancement", "noise": "noise"}


def main(clips: list[Path], utterances: list[Path], table: Output) -> None:
    rows = [
        (clip.file, clip.reason, clip.label, clip.clip, "corpus")
        for path in clips
        for clip in read_rows(path, Clip)
        if clip.split == "rejected"
    ] + [
        (pair.file, pair.reason, "", pair.clip, BRANCHES[pair.split])
        for path in utterances
        for pair in read_rows(path, Utterance)
        if pair.split in BRANCHES
    ]
    write_csv(table, ["file", "reason", "label", "clip", "branch"], sorted(rows))


if __name__ == "__main__":
    run(main)
