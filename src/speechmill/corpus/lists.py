"""Finds and reads the tables that the settings `corpus.labels` and `corpus.lists` name."""

import posixpath
import re
from typing import NamedTuple

from speechmill.config.settings import CorpusSettings, each
from speechmill.corpus.folder import Document, Folder
from speechmill.corpus.formats import fairseq
from speechmill.corpus.locate import audio_below
from speechmill.corpus.paths import Paths
from speechmill.corpus.pattern import TOKEN, Values
from speechmill.corpus.sides import Splits
from speechmill.corpus.suffixes import is_audio, stem
from speechmill.corpus.tables.grid import Grid, read_grid
from speechmill.corpus.tables.headings import TITLE_ROWS
from speechmill.corpus.tables.text import rows_without_header
from speechmill.runtime.errors import SpeechmillError


class List(NamedTuple):
    """A table, with what its own path says of all its rows."""

    document: Document
    values: Values  # of the wildcards in `corpus.lists`
    side: str | None = ""  # "" if its path gives no side; None if its {split} is an unknown name


def lists_in(folder: Folder, corpus: CorpusSettings) -> list[List]:
    """Return the tables that `corpus.lists` matches."""
    paths = Paths(each(corpus.lists), "corpus.lists", folder.root, whole_names=True)
    splits = Splits(corpus.splits)
    lists = []
    for file, match in paths.among(folder.others).items():
        values = match.groupdict()
        side: str | None = ""
        if "split" in values:
            side = splits.side_of(file, posixpath.basename(file), stem(file), values["split"])
        lists.append(List(folder.document(file), values, side))
    return lists


def audio_of(table: List, folder: Folder, corpus: CorpusSettings) -> list[str]:
    """Return the recordings in the folders that `corpus.listed_in` gives for a table."""
    places = places_of(table, folder, corpus)
    return [file for place in places for file in audio_below(folder, place)]


def places_of(table: List, folder: Folder, corpus: CorpusSettings) -> list[str]:
    """Return the folders that `corpus.listed_in` gives for a table. "" is the corpus's top.

    The setting's paths start from the table's folder, and may use the wildcards of its path.
    """

    def fill(token: re.Match[str]) -> str:
        name = token[1]
        return table.values[name] if name else token[0][0]  # a doubled brace stands for one

    start = posixpath.dirname(folder.relative(table.document.path))
    places = []
    for text in each(corpus.listed_in):
        wildcards = {token[1] for token in TOKEN.finditer(text) if token[1]}
        if unknown := wildcards - table.values.keys():
            raise SpeechmillError(f"corpus.listed_in: corpus.lists has no wildcard {min(unknown)}")
        place = posixpath.normpath(posixpath.join(start, TOKEN.sub(fill, text)))
        places.append("" if place == "." else place)
    return places


def grid_of(
    document: Document, folder: Folder, corpus: CorpusSettings, *, quotes_are_text: bool = False
) -> Grid:
    """Read a list's cells, under `corpus.headings` if that is set."""
    if fairseq.is_manifest(document):
        return fairseq.read_manifest(document, folder)
    if not corpus.headings:
        return read_grid(document, folder, quotes_are_text=quotes_are_text)
    width = len(corpus.headings)
    rows = rows_without_header(document, width)
    first_rows = [cells for _, cells in rows[:TITLE_ROWS]]
    below_title = next((at for at, cells in enumerate(first_rows) if any(map(is_audio, cells))), 0)
    body = []
    for line, cells in rows[below_title:]:
        if len(cells) > width:  # the last column takes the rest of the line
            cells = [*cells[: width - 1], " ".join(cells[width - 1 :])]
        body.append((line, cells))
    if not body:  # or the recordings that it should hold out might train
        raise SpeechmillError(f"{document.path} is empty")
    return Grid(document.path, [(0, list(corpus.headings)), *body])
