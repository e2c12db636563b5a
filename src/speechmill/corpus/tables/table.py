"""A table whose columns have their roles, and the recordings that it lists."""

import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cache
from itertools import repeat
from pathlib import Path

from speechmill.corpus.archives.members import Fields
from speechmill.corpus.folder import Folder
from speechmill.corpus.model_labels import UNLABELLED, marking_column
from speechmill.corpus.recording import MISSING, NO_COLUMNS, Columns, Recording
from speechmill.corpus.suffixes import stem
from speechmill.corpus.tables.spans import span_of
from speechmill.runtime.errors import UnusableAudio

UNHEADED = "column "  # with its number, names a column that has no heading
TIMES = ("start", "end", "duration")
PER_SECOND = {"seconds": 1, "milliseconds": 1000}


@dataclass
class Table:
    """A table's columns, and which of them gives the file, the label, the speaker and so on."""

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
        return {heading: cells for heading, cells in self.columns.items() if heading not in taken}


def recordings_in(table: Table, found: Sequence[str | None], folder: Folder) -> list[Recording]:
    """Return a recording for each row. `found` has each row's file, or None if it is missing."""
    listed = zip(
        table.cells("file"),
        found,
        table.cells("label"),
        table.cells("speaker"),
        map(table.sides.get, table.cells("split")),
        _users_columns(table),
        strict=False,  # the last may be endless
    )
    rows = [
        Recording(
            file or as_listed,
            label,
            speaker,
            side or "",
            rejected="" if file else MISSING,
            columns=users_columns,
        )
        for as_listed, file, label, speaker, side, users_columns in listed
    ]
    if marking_column(table.columns):  # a blank label is then no mistake
        rows = [
            row if row.label or row.rejected else row._replace(unused=UNLABELLED) for row in rows
        ]
    if table.roles.keys().isdisjoint([*TIMES, "channel"]):
        return rows
    return list(_with_spans(rows, table, folder))


def _users_columns(table: Table) -> Iterator[Columns]:
    """Return each row's values in the columns that have no role."""
    if table.records is not None:
        taken = set(table.roles.values())
        without_roles = (
            {key: value for key, value in record.items() if key not in taken}
            for record in table.records
        )
        return (values or NO_COLUMNS for values in without_roles)
    others = table.others()
    if not others:
        return repeat(NO_COLUMNS)
    rows = zip(*others.values(), strict=True)
    return (dict(zip(others, cells, strict=True)) for cells in rows)


def _with_spans(rows: list[Recording], table: Table, folder: Folder) -> Iterator[Recording]:
    """Yield the rows with their spans and channels, rejecting those whose times are bad.

    A span that starts later than its file is named after the file and that millisecond.
    """

    @cache
    def rate_of(file: str) -> int:
        from speechmill.audio.container import header_rate  # PyAV is slow to import

        if file in folder.packed:
            raise UnusableAudio("bad segment: times in samples need the file unpacked")
        return header_rate(os.path.join(folder.root, file))

    cells = zip(*map(table.cells, [*TIMES, "channel"]), strict=True)
    for at, (row, (start, end, duration, channel)) in enumerate(zip(rows, cells, strict=True)):
        try:
            # Times in any other unit are samples, at the file's rate.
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
