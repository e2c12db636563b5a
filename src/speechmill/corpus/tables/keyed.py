"""Tables that name no files, and join a pattern by its wildcards: a row for each speaker, say."""

from collections import defaultdict
from collections.abc import Iterator

from speechmill.config.settings import CorpusSettings
from speechmill.corpus.folder import Folder
from speechmill.corpus.names import folded, without_zeros
from speechmill.corpus.paths import Paths
from speechmill.corpus.suffixes import is_audio
from speechmill.corpus.tables.grid import FILE, Grid
from speechmill.corpus.tables.headings import HEADINGS, ID_HEADINGS, TITLE_ROWS
from speechmill.corpus.tables.text import Row
from speechmill.corpus.words import simplified
from speechmill.runtime.errors import SpeechmillError

NAME_FILES = set(HEADINGS["file"]) - {*ID_HEADINGS, "recording"}


def by_file(grid: Grid, paths: Paths, folder: Folder, corpus: CorpusSettings) -> Grid | None:
    """Return the table with a row for each recording that its keys fit, or None if it has none."""
    first_rows = [cells for _, cells in grid.rows[:TITLE_ROWS]]
    if any(is_audio(cell) or simplified(cell) in NAME_FILES for row in first_rows for cell in row):
        return None
    for at, header in enumerate(first_rows):
        if corpus.file_column in header:
            return None
        if sum(map(bool, header)) > 1 and (keys := _keys(header, paths, corpus)):
            if not (body := list(_joined(grid.rows[at + 1 :], keys, paths, folder))):
                raise SpeechmillError(
                    f"{grid.path}: no row has the {' and '.join(keys)} of a path in {folder.root}"
                )
            return Grid(grid.path, [(0, [FILE, *header]), *body])
    return None


def _keys(header: list[str], paths: Paths, corpus: CorpusSettings) -> dict[str, int]:
    """Return the position of the column for each wildcard that the table is keyed by."""
    headings = list(map(simplified, header))
    keys = {}
    for name in sorted(paths.names - {"split"}):
        spellings = [simplified(name)]
        if name == "speaker":
            spellings = [simplified(corpus.speaker_column or name), *HEADINGS["speaker"]]
        if found := [headings.index(own) for own in spellings if own in headings]:
            keys[name] = found[0]
    # Beside another key, a label column says something of its rows, and must agree with the paths.
    return {name: at for name, at in keys.items() if name != "label"} or keys


def _joined(body: list[Row], keys: dict[str, int], paths: Paths, folder: Folder) -> Iterator[Row]:
    files = defaultdict(list)
    for file in folder.audio:
        if found := paths.match(file):
            files[tuple(_as_key(found.groupdict().get(name, "")) for name in keys)].append(file)
    for line, cells in body:
        key = tuple(_as_key(cells[at] if at < len(cells) else "") for at in keys.values())
        for file in files.get(key, []):
            yield line, [file, *cells]


def _as_key(text: str) -> str:
    return without_zeros(folded(text))
