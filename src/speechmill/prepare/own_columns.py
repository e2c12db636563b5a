"""The user's own columns, such as transcripts, on their way to `clips.csv` and the exports."""

import json
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from speechmill.corpus.clips import Clip
from speechmill.corpus.names import recording_of
from speechmill.corpus.recording import Recording
from speechmill.runtime.files import read_json

RESERVED = {*Clip._fields, "audio", "cls", "language"}  # clips.csv and the exports have these
RENAMED = "source_"  # starts the name of a column that would have one of those names


@dataclass
class OwnColumns:
    names: list[str]
    values: dict[str, list[Any]]  # for each recording that has any; None where it has none

    @classmethod
    def read(cls, path: Path) -> OwnColumns:
        return cls(**read_json(path))

    def as_bytes(self) -> bytes:
        return json.dumps(vars(self), separators=(",", ":")).encode()

    def of(self, clip: Clip) -> dict[str, Any]:
        """Return a clip's values, which are those of its recording."""
        values = self.values.get(clip.recording) or [None] * len(self.names)
        return dict(zip(self.names, values, strict=True))

    def cells(self, clips: Sequence[str]) -> dict[str, list[str]]:
        """Return each column's text for the clips of those names."""
        blanks = [None] * len(self.names)
        rows = [self.values.get(name) or self.values.get(recording_of(name)) for name in clips]
        return {
            heading: [as_text((row or blanks)[at]) for row in rows]
            for at, heading in enumerate(self.names)
        }

    def rows(self, clips: Iterable[Clip]) -> Iterator[list[object]]:
        """Yield each clip's row of `clips.csv`."""
        for clip in clips:
            yield [*clip, *map(as_text, self.of(clip).values())]


def own_columns_of(recordings: Sequence[Recording]) -> OwnColumns:
    """Gather the columns of the recordings that may give clips."""
    rows = [row for row in recordings if row.columns and not (row.rejected or row.unused)]
    keys = list(dict.fromkeys(key for row in rows for key in row.columns))
    names = list(keys)
    for at, key in enumerate(keys):
        while names[at] in RESERVED or (names[at] != key and names[at] in keys):
            names[at] = RENAMED + names[at]
    values = {row.name: list(map(row.columns.get, keys)) for row in rows}
    return OwnColumns(names, values)


def as_text(value: object) -> str:
    """Return text as it is, nothing as a blank, and any other value as JSON."""
    if value is None or isinstance(value, str):
        return value or ""
    return json.dumps(value, ensure_ascii=False)
