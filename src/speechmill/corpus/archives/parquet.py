"""Parquet files, as the Hugging Face Hub serves them."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from speechmill.corpus.archives.columnar import FAULTS, RowReader, Table, list_rows
from speechmill.corpus.archives.members import Listing, Read, refuse_bomb
from speechmill.runtime.errors import UnusableAudio, needs_extra

with needs_extra("parquet", "a Parquet file"):
    import pyarrow as pa
    import pyarrow.parquet as pq


class ParquetTable(Table):
    """A Parquet file, read one row group at a time."""

    def __init__(self, path: str | os.PathLike[str]) -> None:
        try:
            self.file = pq.ParquetFile(
                pa.OSFile(os.fspath(path)),
                buffer_size=1 << 20,
                pre_buffer=False,
                page_checksum_verification=True,
            )
            groups = list(map(self.file.metadata.row_group, range(self.file.num_row_groups)))
            group_rows = [group.num_rows for group in groups]
            super().__init__(os.fspath(path), self.file.schema_arrow, group_rows)
        except FAULTS:
            raise UnusableAudio("damaged: it is cut short, or not a Parquet file") from None
        refuse_bomb(sum(group.total_byte_size for group in groups), self.size)

    def batches(self, group: int, columns: list[str], rows: int) -> Iterator[pa.RecordBatch]:
        yield from self.file.iter_batches(rows, [group], columns, use_threads=False)

    def audio_paths(self, group: int) -> list[str | None]:
        batches = self.batches(group, [f"{self.audio}.path"], 1024)
        rows = [row.get(self.audio) or {} for batch in batches for row in batch.to_pylist()]
        return [row.get("path") for row in rows]


def list_members(path: str, hashed: bool, shelf: Path) -> Listing:
    """List the recordings in a Parquet file's rows."""
    return list_rows(ParquetTable(path), hashed)


@contextmanager
def reader(path: str) -> Iterator[Read]:
    """Open a Parquet file, and yield a function that reads a recording's bytes."""
    table = ParquetTable(path)
    try:
        yield RowReader(table)
    finally:
        table.file.close(force=True)
