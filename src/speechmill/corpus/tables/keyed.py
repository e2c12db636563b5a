"""Joins a table that names no files to the recordings, by the wildcards of the corpus's pattern.

A table with a row for each speaker, say, is joined by the `{speaker}` in the recordings' paths.
"""

from collections import defaultdict
from collections.abc import Iterator

from speechmill.config.settings import CorpusSettings
from speechmill.corpus.folder import Folder
from speechmill.corpus.names import folded, without_zeros
from speechmill.corpus.paths import Paths
from speechmill.corpus.suffixes import is_audio
from speechmill.corpus.tables.grid import FILE, Grid
from speechmill.corpus.tables.headings import HEADINGS, ID_HEADINGS, TITLE_ROWS
from speechmill.corpus.tables.text import Row, filled_count
from speechmill.corpus.words import simplified
from speechmill.runtime.errors import SpeechmillError

# Headings that can only be those of a column of files.
FILE_HEADINGS = set(HEADINGS["file"]) - {*ID_HEADINGS, "recording"}


def by_file(grid: Grid, paths: Paths, folder: Folder, corpus: CorpusSettings) -> Grid | None:
    """Return the table with a row for each recording that its keys fit.

    Returns None if the table names files itself, or has no column for any wildcard.
    """
    first_rows = [cells for _, cells in grid.rows[:TITLE_ROWS]]
    first_cells = (cell for cells in first_rows for cell in cells)
    if any(is_audio(cell) or simplified(cell) in FILE_HEADINGS for cell in first_cells):
        return None
    for at, header in enumerate(first_rows):
        if corpus.file_column in header:
            return None
        if filled_count(header) < 2:  # a title
            continue
        keys = _key_columns(header, paths, corpus)
        if not keys:
            continue
        body = list(_joined(grid.rows[at + 1 :], keys, paths, folder))
        if not body:
            raise SpeechmillError(
                f"{grid.path}: no row has the {' and '.join(keys)} of a path in {folder.root}"
            )
        return Grid(grid.path, [(0, [FILE, *header]), *body])
    return None


def _key_columns(header: list[str], paths: Paths, corpus: CorpusSettings) -> dict[str, int]:
    """Return the position of the column for each wildcard that the table is keyed by."""
    headings = list(map(simplified, header))
    keys = {}
    for name in sorted(paths.names - {"split"}):
        spellings = [simplified(name)]
        if name == "speaker":
            spellings = [simplified(corpus.speaker_column or name), *HEADINGS["speaker"]]
        positions = [headings.index(spelling) for spelling in spellings if spelling in headings]
        if positions:
            keys[name] = positions[0]
    # Beside another key, a label column says something of its rows, and must agree with the paths.
    other_keys = {name: at for name, at in keys.items() if name != "label"}
    return other_keys or keys


def _joined(body: list[Row], keys: dict[str, int], paths: Paths, folder: Folder) -> Iterator[Row]:
    """Yield each row once for every file whose wildcards equal its keys, with that file first."""
    files_by_key = defaultdict(list)
    for file in folder.audio:
        if found := paths.match(file):
            wildcards = found.groupdict()
            key = tuple(_as_key(wildcards.get(name, "")) for name in keys)
            files_by_key[key].append(file)
    for line, cells in body:
        key = tuple(_as_key(cells[at] if at < len(cells) else "") for at in keys.values())
        for file in files_by_key.get(key, []):
            yield line, [file, *cells]


def _as_key(text: str) -> str:
    """Return a cell or a part of a path in the form in which the two are compared."""
    return without_zeros(folded(text))
