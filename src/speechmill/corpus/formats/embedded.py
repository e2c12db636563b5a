"""Recordings that lie in an archive with their descriptions: Parquet, Arrow and WebDataset."""

from speechmill.corpus.folder import Folder
from speechmill.corpus.formats.exported import is_exported
from speechmill.corpus.tables.grid import FILE, Grid, grid_of_records

CLASS_NUMBER = "cls"  # WebDataset's label


def grid_of_members(folder: Folder) -> Grid | None:
    """Return the fields of all members as one table, less those that speechmill exported."""
    members = enumerate(folder.packed.items(), 1)
    records = [
        (line, {FILE: file} | packed.member.fields)
        for line, (file, packed) in members
        if not is_exported(packed.member.fields)
    ]
    first_archive = next(iter(folder.packed.values())).archive
    return grid_of_records(folder.root / first_archive, records) if records else None
