"""Joins the corpus's recordings with the shards' decode reports, into one row for each clip."""

from pathlib import Path

from speechmill.workflow.script import Output, run

from speechmill.corpus.clips import Clip, Copy, Exclusion
from speechmill.corpus.recording import Recording
from speechmill.prepare.screen import screen
from speechmill.runtime.files import read_lines, read_listing, read_rows, write_rows


def main(
    recordings: Path,
    decoded: list[Path],
    copies: list[Path],
    common: list[Path],
    exclusions: Path,
    clips: Output,
) -> None:
    """Write a row to `clips` for each clip, and for each recording that gave none.

    `copies` and `common` each have one file from `copies.py`, or none if copies are not looked for.
    """
    rows = screen(
        read_listing(recordings, Recording),
        (read_rows(path, Clip) for path in decoded),
        [copy for path in copies for copy in read_rows(path, Copy)],
        read_listing(exclusions, Exclusion),
        {name for path in common for name in read_lines(path)},
    )
    write_rows(clips, Clip, rows)


if __name__ == "__main__":
    run(main)
