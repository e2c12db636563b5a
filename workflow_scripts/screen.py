"""Joins the corpus's recordings with the shards' decode reports, into one row for each clip."""

from pathlib import Path

from speechmill.workflow.script import Output, run

from speechmill.corpus.clips import Clip
from speechmill.corpus.recording import Recording
from speechmill.corpus.screen import screen
from speechmill.files import read_listing, read_rows, write_rows


def main(recordings: Path, decoded: list[Path], clips: Output) -> None:
    reports = (read_rows(path, Clip) for path in decoded)
    write_rows(clips, Clip, screen(read_listing(recordings, Recording), reports))


if __name__ == "__main__":
    run(main)
