"""Reads a table of any kind into rows of cells, before anything is known of what they mean."""

from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import NamedTuple

from speechmill.corpus.archives.members import Fields, as_cell, as_fields
from speechmill.corpus.folder import Document, Folder
from speechmill.corpus.tables.records import Faults, holds_records, read_records
from speechmill.corpus.tables.text import Row, table_rows
from speechmill.runtime.errors import SpeechmillError

FILE = "audio file"  # heads the column of files in a grid that an adapter made


class Grid(NamedTuple):
    """A table's rows of cells, with any titles and header still among them."""

    path: Path
    rows: list[Row]
    # For a file of records, such as JSON: each line's values, with their types.
    records: dict[int, Fields] | None = None


def read_grid(document: Document, folder: Folder, *, quotes_are_text: bool = False) -> Grid:
    """Read a table of any kind. Records that cannot be read are rejected in `folder`."""
    if not holds_records(document.path.name):
        return Grid(document.path, table_rows(document, quotes_are_text=quotes_are_text))
    faults: Faults = []
    grid = grid_of_records(document.path, read_records(document, faults))
    if not grid.records:  # going on without it might train on recordings that it holds out
        place, reason = faults[0] if faults else ("", "it is empty")
        raise SpeechmillError(f"{document.path}{place}: {reason}")
    for place, reason in faults:
        folder.reject(folder.relative(document.path) + place, reason)
    return grid


def grid_of_records(path: Path, records: Iterable[tuple[int, Mapping[str, object]]]) -> Grid:
    """Return a grid with a column for every key under which some record has a single value.

    The header gets the line number 0, since it stands on no line of the file.
    """
    fields_by_line = {line: as_fields(record) for line, record in records}
    keys = (
        key
        for fields in fields_by_line.values()
        for key, value in fields.items()
        if not isinstance(value, list) or len(value) == 1
    )
    header = list(dict.fromkeys(keys))
    rows: list[Row] = [(0, header)]
    for line, fields in fields_by_line.items():
        rows.append((line, [as_cell(fields.get(key)) for key in header]))
    return Grid(path, rows, fields_by_line)
