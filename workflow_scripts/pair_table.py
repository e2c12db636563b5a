"""Writes `pairs.csv`, with the user's own columns after speechmill's."""

from pathlib import Path

from speechmill.workflow.script import Output, run

from speechmill.corpus.clips import Utterance
from speechmill.pairs.table import PairTable
from speechmill.prepare.own_columns import OwnColumns
from speechmill.runtime.files import read_rows


def main(lists: list[Path], columns: Path, table: Output) -> None:
    """Join the `lists` of each split and the user's `columns` into one `table`."""
    utterances = (row for path in lists for row in read_rows(path, Utterance))
    PairTable.of(utterances, OwnColumns.read(columns)).write(table)


if __name__ == "__main__":
    run(main)
