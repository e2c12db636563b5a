"""The user's own columns, such as transcripts, on their way to `clips.csv` and the exports."""

import json
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from speechmill.corpus.clips import Clip
from speechmill.corpus.model_labels import marking_column
from speechmill.corpus.names import recording_of
from speechmill.corpus.recording import Pair, Recording
from speechmill.runtime.files import read_json

RESERVED = {*Clip._fields, "audio", "cls", "language"}  # clips.csv and the exports have these
RENAMED = "source_"  # starts the name of a column that would have one of those names


@dataclass
class OwnColumns:
    """The names of the user's columns, and each recording's values in the same order."""

    names: list[str]
    values: dict[str, list[Any]]  # for each recording that has any; None is an empty cell

    @classmethod
    def read(cls, path: Path) -> OwnColumns:
        """Read the JSON that `as_bytes` gave."""
        return cls(**read_json(path))

    def as_bytes(self) -> bytes:
        return json.dumps(vars(self), separators=(",", ":")).encode()

    def of(self, recording: str) -> dict[str, Any]:
        """Return the values of a recording or a pair, by its name."""
        values = self.values.get(recording) or [None] * len(self.names)
        return dict(zip(self.names, values, strict=True))

    def cells(self, clips: Sequence[str]) -> dict[str, list[str]]:
        """Return each column's text for the clips of those names."""
        blanks = [None] * len(self.names)
        rows = [
            self.values.get(name) or self.values.get(recording_of(name)) or blanks for name in clips
        ]
        columns = {}
        for at, heading in enumerate(self.names):
            columns[heading] = [as_text(row[at]) for row in rows]
        return columns

    def model_labelled(self, clips: Sequence[str]) -> int:
        """Count the clips of those names whose labels a model made."""
        heading = marking_column(self.names)
        return sum(map(bool, self.cells(clips)[heading])) if heading else 0

    def rows(self, clips: Iterable[Clip]) -> Iterator[list[object]]:
        """Yield each clip's row of `clips.csv`."""
        for clip in clips:
            yield [*clip, *map(as_text, self.of(clip.recording).values())]


def own_columns_of(recordings: Sequence[Recording] | Sequence[Pair]) -> OwnColumns:
    """Gather the columns of the recordings or the pairs that may be used."""
    rows = [row for row in recordings if row.columns and not (row.rejected or row.unused)]
    keys = list(dict.fromkeys(key for row in rows for key in row.columns))
    names = [_free_name(key, keys) for key in keys]
    values = {row.name: list(map(row.columns.get, keys)) for row in rows}
    return OwnColumns(names, values)


def _free_name(key: str, keys: Sequence[str]) -> str:
    """Return a column's name, prefixed until it is neither reserved nor another column's."""
    name = key
    while name in RESERVED or (name != key and name in keys):
        name = RENAMED + name
    return name


def as_text(value: object) -> str:
    """Return text as it is, None as a blank, and any other value as JSON."""
    if value is None or isinstance(value, str):
        return value or ""
    return json.dumps(value, ensure_ascii=False)
