"""A table whose columns have their roles, and the recordings that it lists."""

import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cache
from itertools import repeat
from pathlib import Path

from speechmill.corpus.archives.members import Fields
from speechmill.corpus.folder import Folder
from speechmill.corpus.recording import MISSING, NO_COLUMNS, Columns, Recording
from speechmill.corpus.suffixes import stem
from speechmill.corpus.tables.spans import span_of
from speechmill.runtime.errors import UnusableAudio

UNHEADED = "column "  # with its number, names a column that has no heading
TIMES = ("start", "end", "duration")
PER_SECOND = {"seconds": 1, "milliseconds": 1000}


@dataclass
class Table:
    path: Path
    columns: dict[str, list[str]]  # each heading's cells
    roles: dict[str, str]  # the heading of the file, label, speaker, split, channel and times
    records: list[Fields] | None = None  # each row's values with their types, if they have any
    sides: dict[str, str] = field(default_factory=dict)  # what each cell of the split stands for
    time_unit: str = "auto"

    def cells(self, role: str) -> list[str]:
        """Return the column that has a role, or blanks if none has."""
        if role in self.roles:
            return self.columns[self.roles[role]]
        return [""] * len(self.columns[self.roles["file"]])

    def others(self) -> dict[str, list[str]]:
        """Return the columns that have no role. They are the user's own."""
        taken = set(self.roles.values())
        return {heading: own for heading, own in self.columns.items() if heading not in taken}


def recordings_in(table: Table, found: Sequence[str | None], folder: Folder) -> list[Recording]:
    """Return a recording for each row. `found` has each row's file, or None if it is missing."""
    listed = zip(
        table.cells("file"),
        found,
        table.cells("label"),
        table.cells("speaker"),
        map(table.sides.get, table.cells("split")),
        _own_columns(table),
        strict=False,
    )
    rows = [
        Recording(
            file or named, label, speaker, side or "", rejected="" if file else MISSING, columns=own
        )
        for named, file, label, speaker, side, own in listed
    ]
    if table.roles.keys().isdisjoint([*TIMES, "channel"]):
        return rows
    return list(_with_spans(rows, table, folder))


def _own_columns(table: Table) -> Iterator[Columns]:
    if table.records is not None:
        taken = set(table.roles.values())
        kept = ({k: v for k, v in record.items() if k not in taken} for record in table.records)
        return (own or NO_COLUMNS for own in kept)
    if not (own := table.others()):
        return repeat(NO_COLUMNS)
    return (dict(zip(own, cells, strict=True)) for cells in zip(*own.values(), strict=True))


def _with_spans(rows: list[Recording], table: Table, folder: Folder) -> Iterator[Recording]:
    """A span that starts later than its file is named after the file and that millisecond."""

    @cache
    def rate_of(file: str) -> int:
        from speechmill.audio.container import header_rate  # PyAV is slow to import

        if file in folder.packed:
            raise UnusableAudio("bad segment: times in samples need the file unpacked")
        return header_rate(os.path.join(folder.root, file))

    cells = zip(*map(table.cells, [*TIMES, "channel"]), strict=True)
    for at, (row, (start, end, duration, channel)) in enumerate(zip(rows, cells, strict=True)):
        try:
            per_second = PER_SECOND.get(table.time_unit) or rate_of(row.file)
            span = span_of(start, end, duration, per_second)
        except UnusableAudio as reason:
            yield row._replace(rejected=row.rejected or str(reason), name=f"{stem(row.file)}_{at}")
            continue
        yield row._replace(
            span=span,
            channel=int(channel) if channel.isdecimal() else None,
            name=f"{stem(row.file)}_{round(span[0] * 1000)}" if span and span[0] else "",
        )
