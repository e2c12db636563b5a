"""Parquet files, with audio in a column as Hugging Face's `datasets` embeds it."""

import json
import os
from bisect import bisect_right
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import accumulate, islice
from typing import Any

from xxhash import xxh3_64_hexdigest

from speechmill.corpus.archives.members import (
    Listing,
    Member,
    Read,
    as_fields,
    refuse_bomb,
    verified,
)
from speechmill.corpus.archives.names import archive_stem
from speechmill.corpus.scan import CHANGED
from speechmill.corpus.suffixes import is_audio
from speechmill.errors import (
    SpeechmillError,
    UnreadableAudio,
    UnusableAudio,
    first_few,
    needs_extra,
)

with needs_extra("parquet", "a Parquet file"):
    import pyarrow as pa
    import pyarrow.parquet as pq

MOST_ROWS = 5_000_000
ROWS_AT_ONCE = 8
FAULTS = (pa.ArrowException, OSError, ValueError)
AUDIO_HEADINGS = ("audio", "wav", "speech", "flac", "mp3", "sound")


class Table:
    """One file. `audio` is the name of its column of recordings, if it has one."""

    def __init__(self, path: str | os.PathLike[str]) -> None:
        self.path, self.size = os.fspath(path), os.path.getsize(path)
        try:
            self.file = pq.ParquetFile(
                pa.OSFile(self.path),
                buffer_size=1 << 20,
                pre_buffer=False,
                page_checksum_verification=True,
            )
            about = json.loads((self.file.schema_arrow.metadata or {}).get(b"huggingface", "{}"))
        except FAULTS:
            raise UnusableAudio("damaged: it is cut short, or not a Parquet file") from None
        self.features: dict[str, Any] = about.get("info", {}).get("features") or {}
        self.groups = list(map(self.file.metadata.row_group, range(self.file.num_row_groups)))
        self.starts = [0, *accumulate(group.num_rows for group in self.groups)]
        refuse_bomb(sum(group.total_byte_size for group in self.groups), self.size)
        if self.starts[-1] > MOST_ROWS:
            raise UnusableAudio(f"too large: it has over {MOST_ROWS:,} rows")
        self.audio = self._audio_column()

    def records(self, group: int) -> list[dict[str, Any]]:
        """A row group's text and numbers, with class labels by name."""
        leaves = (self.file.schema.column(at) for at in range(self.file.metadata.num_columns))
        plain = [
            leaf.path
            for leaf in leaves
            if not leaf.max_repetition_level
            and (leaf.physical_type != "BYTE_ARRAY" or leaf.logical_type.type == "STRING")
        ]
        rows: list[dict[str, Any]] = []
        unpacked = 0
        for batch in self.file.iter_batches(1024, [group], plain, use_threads=False):
            refuse_bomb(unpacked := unpacked + batch.nbytes, self.size)
            rows += batch.to_pylist()
        for heading, feature in self.features.items():
            if isinstance(feature, dict) and "names" in feature and heading in plain:
                names = dict(enumerate(feature["names"]))
                for row in rows:
                    row[heading] = names.get(row[heading])  # -1 is no label
        return rows

    def recordings(self, group: int) -> Iterator[bytes]:
        """Each row's audio file, which is empty if the row has none."""
        unpacked = 0
        for batch in self.file.iter_batches(ROWS_AT_ONCE, [group], [self.audio], use_threads=False):
            refuse_bomb(unpacked := unpacked + batch.nbytes, self.size)
            yield from map(_as_file, batch.column(0))

    def _audio_column(self) -> str:
        found = []
        for field in self.file.schema_arrow:
            inside = {part.name for part in field.type} if pa.types.is_struct(field.type) else set()
            feature = self.features.get(field.name)
            declared = feature.get("_type") if isinstance(feature, dict) else None
            if (
                inside >= {"array", "sampling_rate"}
                or ("bytes" in inside and declared in (None, "Audio"))
                or ("binary" in str(field.type) and field.name.lower().startswith(AUDIO_HEADINGS))
            ):
                found.append(field.name)
        if len(found) > 1 and "audio" not in found:
            raise SpeechmillError(
                f"{self.path} has audio in {' and '.join(found)}; call the one to use audio"
            )
        return "audio" if "audio" in found else "".join(found)


def list_members(path: str, hashed: bool) -> Listing:
    table, members, damaged = Table(path), list[Member](), list[str]()
    unpacked = 0
    for group in range(len(table.groups) if table.audio else 0):
        try:
            members += (own := _members(table, group, hashed))
            refuse_bomb(unpacked := unpacked + sum(member.size for member in own), table.size)
        except FAULTS:
            damaged.append(f"{table.starts[group]} to {table.starts[group + 1] - 1}")
    uses, prefix = Counter(member.name for member in members), archive_stem(os.path.basename(path))
    for at, member in enumerate(members):
        if not member.name or uses[member.name] > 1:
            members[at] = member._replace(
                name=f"{prefix}_{member.position}_{member.name}".strip("_")
            )
    return Listing(
        members, [], f"damaged: rows {first_few(damaged)} cannot be read" * bool(damaged)
    )


@contextmanager
def reader(path: str) -> Iterator[Read]:
    table, rows, following = Table(path), iter(list[bytes]()), 0

    def read(position: int, size: int, content: str) -> bytes:
        nonlocal rows, following
        group = bisect_right(table.starts, position) - 1
        try:
            if following <= table.starts[group]:
                rows, following = table.recordings(group), table.starts[group]
            passed, following = position - following, position + 1
            data = next(islice(rows, passed, None), b"")
        except (*FAULTS, IndexError):
            raise UnreadableAudio(CHANGED) from None
        return verified(data, content)

    try:
        yield read
    finally:
        table.file.close(force=True)


def _members(table: Table, group: int, hashed: bool) -> list[Member]:
    count = table.groups[group].num_rows
    records = table.records(group) or [{} for _ in range(count)]
    if hashed:
        sounds = [(len(data), xxh3_64_hexdigest(data)) for data in table.recordings(group)]
    else:
        sounds = [(table.groups[group].total_byte_size // max(1, count), "")] * count
    members = []
    for row, (record, sound) in enumerate(zip(records, sounds, strict=True), table.starts[group]):
        named = [(record.pop(table.audio, None) or {}).get("path"), *record.values()]
        path = next((text for text in named if isinstance(text, str) and is_audio(text)), "")
        name = path.replace("\\", "/").rpartition("/")[2]  # its folders were the uploader's
        problem = "" if sound[0] else "empty: its row holds no audio"
        members.append(Member(name, row, *sound, as_fields(record), group, problem))
    return members


def _as_file(cell: Any) -> bytes:
    if not (cell.is_valid and pa.types.is_struct(cell.type)):
        return cell.as_py() or b""
    if "bytes" in cell:
        return cell["bytes"].as_py() or b""
    from speechmill.audio.samples import quantise, wav_bytes  # NumPy is slow to import

    values, rate = cell["array"].values, cell["sampling_rate"].as_py()
    if not (values and rate and 0 < rate < 2**30):
        return b""
    return wav_bytes(quantise(values.to_numpy(zero_copy_only=False)), rate)
