"""What Parquet and Arrow files share: a column of audio, as Hugging Face's `datasets` embeds it."""

import json
import os
from bisect import bisect_right
from collections import Counter
from collections.abc import Iterator
from itertools import accumulate, islice
from typing import Any

from xxhash import xxh3_64_hexdigest

from speechmill.corpus.archives.members import Listing, Member, as_fields, refuse_bomb
from speechmill.corpus.archives.names import archive_stem
from speechmill.corpus.scan import CHANGED
from speechmill.corpus.suffixes import is_audio
from speechmill.runtime.errors import (
    SpeechmillError,
    UnreadableAudio,
    UnusableAudio,
    first_few,
    needs_extra,
)

with needs_extra("parquet", "a Parquet or Arrow file"):
    import pyarrow as pa

MOST_ROWS = 5_000_000
FAULTS = (pa.ArrowException, OSError, ValueError)
AUDIO_HEADINGS = ("audio", "wav", "speech", "flac", "mp3", "sound")
RATE_HEADINGS = ("sampling_rate", "sample_rate", "sr")


class Table:
    """A Parquet or Arrow file, whose rows come in groups.

    `audio` and `rate_column` name its columns of recordings and of sample rates, or are "" where it
    has none. `starts` holds the first row of each group, and then the number of rows.
    """

    def __init__(self, path: str, schema: pa.Schema, group_rows: list[int]) -> None:
        self.path = path
        self.size = os.path.getsize(path)
        self.schema = schema
        about = json.loads((schema.metadata or {}).get(b"huggingface", "{}"))
        self.features: dict[str, Any] = about.get("info", {}).get("features") or {}
        self.groups = range(len(group_rows))
        self.starts = [0, *accumulate(group_rows)]
        if self.starts[-1] > MOST_ROWS:
            raise UnusableAudio(f"too large: it has over {MOST_ROWS:,} rows")
        self.rate_column = next((name for name in RATE_HEADINGS if name in schema.names), "")
        self.audio = self._audio_column()

    def batches(self, group: int, columns: list[str], rows: int) -> Iterator[pa.RecordBatch]:
        """Yield some columns of a group, in batches of about `rows` rows."""
        raise NotImplementedError

    def audio_paths(self, group: int) -> list[str | None]:
        """Return the `path` of each row's audio, without reading the audio."""
        raise NotImplementedError

    def records(self, group: int) -> list[dict[str, Any]]:
        """Return a group's text and numbers as JSON would hold them, with class labels by name."""
        plain = [
            field.name
            for field in self.schema
            if field.name != self.audio and _is_plain(field.type)
        ]
        batches = self._bounded_batches(group, plain, 1024)
        rows = [row for batch in batches for row in batch.to_pylist()]
        for heading, feature in self.features.items():
            if isinstance(feature, dict) and "names" in feature and heading in plain:
                names = dict(enumerate(feature["names"]))
                for row in rows:
                    row[heading] = names.get(row[heading])  # -1 is no label
        # The round trip turns dates and the like into text.
        as_json: list[dict[str, Any]] = json.loads(json.dumps(rows, default=str))
        return as_json

    def recordings(self, group: int) -> Iterator[list[bytes]]:
        """Yield each row's audio files. A row that has none gives one of no bytes."""
        columns = [name for name in (self.audio, self.rate_column) if name]
        for batch in self._bounded_batches(group, columns, 8):
            rates = batch[self.rate_column].to_pylist() if self.rate_column else [0] * len(batch)
            for cell, rate in zip(batch[self.audio], rates, strict=True):
                items = cell if self.has_lists and cell.is_valid else [cell]
                yield [_as_file(item, rate) for item in items] or [b""]

    @property
    def has_lists(self) -> bool:
        """Whether a cell of audio holds a list of recordings."""
        kind = self.schema.field(self.audio).type
        return _is_list(kind) and pa.types.is_struct(kind.value_type)

    def _bounded_batches(
        self, group: int, columns: list[str], rows: int
    ) -> Iterator[pa.RecordBatch]:
        """Yield what `batches` does, but stop at a decompression bomb."""
        if not columns:
            return
        unpacked = 0
        for batch in self.batches(group, columns, rows):
            unpacked += batch.nbytes
            refuse_bomb(unpacked, self.size)
            yield batch

    def _audio_column(self) -> str:
        """Return the name of the column that holds the recordings, or "" if none does."""
        found = [field.name for field in self.schema if self._holds_audio(field)]
        if "audio" in found:
            return "audio"
        if len(found) > 1:
            raise SpeechmillError(
                f"{self.path} has audio in {' and '.join(found)}; call the one to use audio"
            )
        return found[0] if found else ""

    def _holds_audio(self, field: pa.Field) -> bool:
        """Tell whether a column holds audio: as files' bytes, or as samples with their rate."""
        feature = self.features.get(field.name)
        kind = field.type
        while _is_list(kind):
            kind = kind.value_type
        is_named = field.name.lower().startswith(AUDIO_HEADINGS)
        if pa.types.is_struct(kind):
            inside = {part.name for part in kind}
            declared = feature.get("_type") if isinstance(feature, dict) else None
            is_file = "bytes" in inside and (is_named or declared in (None, "Audio"))
            return is_file or inside >= {"array", "sampling_rate"}
        if _is_list(field.type):
            is_number = pa.types.is_floating(kind) or pa.types.is_integer(kind)
            return is_named and is_number and bool(self.rate_column)
        return is_named and "binary" in str(kind)


def list_rows(table: Table, hashed: bool) -> Listing:
    """List a table's recordings. One whose name is missing or repeats is named after its row."""
    if not table.audio:
        return Listing([], {})
    members: list[Member] = []
    damaged: list[str] = []  # ranges of rows
    unpacked = 0
    for group in table.groups:
        try:
            in_group = list(_members(table, group, hashed))
        except FAULTS:
            damaged.append(f"{table.starts[group]} to {table.starts[group + 1] - 1}")
            continue
        members += in_group
        unpacked += sum(member.size for member in in_group)
        refuse_bomb(unpacked, table.size)
    uses = Counter(member.name for member in members)
    prefix = archive_stem(os.path.basename(table.path))
    for at, member in enumerate(members):
        if not is_audio(member.name) or uses[member.name] > 1:
            name = f"{prefix}_{member.position}_{member.name}".strip("_")
            members[at] = member._replace(name=name)
    problem = f"damaged: rows {first_few(damaged)} cannot be read" if damaged else ""
    return Listing(members, {}, problem)


class RowReader:
    """A function that reads a table's recordings, by rising row number.

    Where a row has several recordings, the hash tells which one is meant.
    """

    def __init__(self, table: Table) -> None:
        self._table = table
        self._rows: Iterator[list[bytes]] = iter([])
        self._last = -1  # the row that was read last
        self._files: list[bytes] = []  # that row's recordings

    def __call__(self, position: int, size: int, content: str) -> bytes:
        try:
            if position != self._last:
                self._move_to(position)
        except (*FAULTS, IndexError):
            raise UnreadableAudio(CHANGED) from None
        for data in self._files:
            if not content or xxh3_64_hexdigest(data) == content:
                return data
        raise UnreadableAudio(CHANGED)

    def _move_to(self, position: int) -> None:
        """Read a row: from the start of its group, unless an earlier row of it was read last."""
        group = bisect_right(self._table.starts, position) - 1
        next_row = self._last + 1
        if next_row <= self._table.starts[group]:
            self._rows = self._table.recordings(group)
            next_row = self._table.starts[group]
        self._last = position
        self._files = []  # and so it stays, if reading fails
        self._files = next(islice(self._rows, position - next_row, None), [])


def _members(table: Table, group: int, hashed: bool) -> Iterator[Member]:
    """Yield a member for each recording in a group of rows."""
    rows = range(table.starts[group], table.starts[group + 1])
    records = table.records(group) or [{} for _ in rows]
    paths = table.audio_paths(group) or [None] * len(rows)
    # For each row, the size and the hash of each of its recordings.
    if hashed or table.has_lists:
        sounds = [_sizes_and_hashes(files) for files in table.recordings(group)]
    else:  # the audio is not read, so each row is taken to be of the mean size
        sounds = [[(table.size // table.starts[-1] + 1, "")] for _ in rows]
    for row, record, path, in_row in zip(rows, records, paths, sounds, strict=True):
        texts = [text for text in (path, *record.values()) if isinstance(text, str)]
        file = next(filter(is_audio, texts), "")
        name = file.replace("\\", "/").rpartition("/")[2]  # its folders were the uploader's
        for number, (size, content) in enumerate(in_row):
            problem = "" if size else "empty: its row holds no audio"
            numbered = name if len(in_row) == 1 else str(number)
            yield Member(numbered, row, size, content, as_fields(record), group, problem)


def _sizes_and_hashes(files: list[bytes]) -> list[tuple[int, str]]:
    return [(len(data), xxh3_64_hexdigest(data)) for data in files]


def _is_list(kind: pa.DataType) -> bool:
    return isinstance(kind, pa.ListType | pa.LargeListType | pa.FixedSizeListType)


def _is_plain(kind: pa.DataType) -> bool:
    """Tell whether a column is worth keeping. Bytes and lists of floats are media or features."""
    if pa.types.is_struct(kind):
        return all(_is_plain(part.type) for part in kind)
    if _is_list(kind):
        return not pa.types.is_floating(kind.value_type) and _is_plain(kind.value_type)
    return "binary" not in str(kind)


def _as_file(cell: Any, rate: int) -> bytes:
    """Return a cell's audio as a file's bytes, which are empty if it has none.

    `rate` is used only for a bare list of samples.
    """
    if not cell.is_valid:
        return b""
    if _is_list(cell.type):
        return _as_wav(cell, rate)
    if not pa.types.is_struct(cell.type):
        return cell.as_py() or b""
    if "bytes" in cell and cell["bytes"].is_valid:
        return cell["bytes"].as_py() or b""
    return _as_wav(cell["array"], cell["sampling_rate"].as_py()) if "array" in cell else b""


def _as_wav(cell: Any, rate: object) -> bytes:
    """Return a list of samples, or a list of channels or frames, as a 16-bit WAV.

    Returns no bytes if the samples or their rate make no sense.
    """
    import numpy as np  # it is slow to import

    from speechmill.audio.given import MOST_CHANNELS
    from speechmill.audio.samples import FULL_SCALE, quantise, wav_bytes

    if not (cell.values and isinstance(rate, int | float) and 0 < rate < 2**24):
        return b""
    nested = _is_list(cell.values.type)
    values = (cell.values.flatten() if nested else cell.values).to_numpy(zero_copy_only=False)
    if values.dtype.kind not in "fiu" or not values.size or values.size % len(cell.values):
        return b""
    if nested:
        values = values.reshape(len(cell.values), -1)
        values = values.T if values.shape[0] < values.shape[1] else values  # channels are fewer
        if values.shape[1] > MOST_CHANNELS:
            return b""
    if values.dtype.kind != "f":
        # Python's integers are stored in 64 bits, so the type says little about the scale.
        is_16_bit = np.abs(values.astype(np.float64)).max() <= FULL_SCALE
        values = values / (FULL_SCALE if is_16_bit else 2**31)
    return wav_bytes(quantise(values), int(rate))
