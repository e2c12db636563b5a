"""Arrow files, as `datasets` writes them with `save_to_disk`."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from speechmill.corpus.archives.columnar import FAULTS, RowReader, Table, list_rows
from speechmill.corpus.archives.members import Listing, Read, refuse_bomb
from speechmill.runtime.errors import UnusableAudio, needs_extra

with needs_extra("parquet", "an Arrow file"):
    import pyarrow as pa

FILE_FORMAT = b"ARROW1"  # how Feather files start; `datasets` writes the stream format


class ArrowTable(Table):
    """An Arrow file, with each record batch as a group of rows.

    The file is mapped into memory, so a batch costs nothing until its cells are read.
    """

    def __init__(self, path: str) -> None:
        self._batches: list[pa.RecordBatch] = []
        try:
            source = pa.memory_map(path)
            if source.read_at(len(FILE_FORMAT), 0) == FILE_FORMAT:
                file = pa.ipc.open_file(source)
                batches = map(file.get_batch, range(file.num_record_batches))
            else:
                file = pa.ipc.open_stream(source)
                batches = file  # a stream iterates over its batches
            unpacked = 0
            for batch in batches:
                unpacked += batch.get_total_buffer_size()
                refuse_bomb(unpacked, source.size())
                self._batches.append(batch)
            super().__init__(path, file.schema, list(map(len, self._batches)))
        except FAULTS:
            raise UnusableAudio("damaged: it is cut short, or not an Arrow file") from None

    def batches(self, group: int, columns: list[str], rows: int) -> Iterator[pa.RecordBatch]:
        batch = self._batches[group].select(columns)
        batch.validate(full=True)  # a wrong offset would be followed out of the file
        yield batch

    def audio_paths(self, group: int) -> list[str | None]:
        [batch] = self.batches(group, [self.audio], 0)
        audio = batch[self.audio]
        if not pa.types.is_struct(audio.type) or audio.type.get_field_index("path") < 0:
            return []
        return list(audio.field("path").to_pylist())


def list_members(path: str, hashed: bool, shelf: Path) -> Listing:
    """List the recordings in an Arrow file's rows."""
    return list_rows(ArrowTable(path), hashed)


@contextmanager
def reader(path: str) -> Iterator[Read]:
    """Open an Arrow file, and yield a function that reads a recording's bytes."""
    yield RowReader(ArrowTable(path))
