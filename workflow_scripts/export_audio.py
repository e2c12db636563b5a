"""Writes every split as shuffled shards of 16 kHz clips, in another library's format."""

from pathlib import Path

from speechmill.workflow.script import Output, Store, run

from speechmill.corpus.clips import Clip
from speechmill.export.shards import Corpus, write_shards
from speechmill.prepare.own_columns import OwnColumns
from speechmill.runtime.files import read_lines, read_rows


def main(
    clips: Path,
    labels: Path,
    columns: Path,
    stores: list[Store],
    format: str,
    seed: int,
    folder: Output,
    threads: int = 1,
) -> None:
    """Write the shards into `folder`. `format` names a module of `speechmill.export`."""
    corpus = Corpus(read_lines(labels), stores, OwnColumns.read(columns))
    write_shards(folder, format, read_rows(clips, Clip), corpus, seed, threads)


if __name__ == "__main__":
    run(main)
