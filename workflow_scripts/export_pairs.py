"""Writes every split's noisy and clean pairs at 16 kHz, as WAVs or in another library's format."""

from pathlib import Path

from speechmill.workflow.script import Output, Store, run

from speechmill.export.shards import PairCorpus, write_shards
from speechmill.pairs.table import PairTable


def main(
    pairs: Path, stores: list[Store], format: str, seed: int, folder: Output, threads: int = 1
) -> None:
    """Write the `pairs` into `folder`. `format` names a module of `speechmill.export`."""
    table = PairTable.read(pairs)
    write_shards(folder, format, table.rows, PairCorpus([], stores, table.columns), seed, threads)


if __name__ == "__main__":
    run(main)
