"""Writes every split as shuffled shards of 16 kHz clips, in another library's format."""

from concurrent.futures import ThreadPoolExecutor
from functools import partial
from importlib import import_module
from pathlib import Path

from speechmill.workflow.script import Output, Store, run

from speechmill.corpus.clips import PARTS, Clip
from speechmill.export.shards import Corpus, deal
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
    write_shard = import_module(f"speechmill.export.{format}").write_shard
    rows = read_rows(clips, Clip)
    classes = read_lines(labels)
    corpus = Corpus(classes, stores, OwnColumns.read(columns))
    shards = [shard for split in PARTS for shard in deal(rows, split, corpus, seed)]
    folder.mkdir()
    with ThreadPoolExecutor(threads) as pool:
        list(pool.map(partial(write_shard, folder), shards))


if __name__ == "__main__":
    run(main)
