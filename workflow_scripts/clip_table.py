"""Writes the clip manifest, with the user's own columns after speechmill's."""

from pathlib import Path

from speechmill.workflow.script import Output, run

from speechmill.corpus.clips import Clip
from speechmill.prepare.own_columns import OwnColumns
from speechmill.runtime.files import read_rows, write_csv


def main(clips: Path, columns: Path, table: Output) -> None:
    """Write `clips` to `table` with the user's `columns` added, or unchanged if there are none."""
    user_columns = OwnColumns.read(columns)
    if user_columns.names:
        header = [*Clip._fields, *user_columns.names]
        write_csv(table, header, user_columns.rows(read_rows(clips, Clip)))
    else:
        table.write_bytes(clips.read_bytes())


if __name__ == "__main__":
    run(main)
