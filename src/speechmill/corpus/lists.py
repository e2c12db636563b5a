"""The tables that a description names: those in `labels`, and those that `lists` matches."""

import posixpath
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
    values: Values
    side: str | None = ""  # None if its {split} names none


def lists_in(folder: Folder, corpus: CorpusSettings) -> list[List]:
    """Return the files that `lists` matches."""
    paths = Paths(each(corpus.lists), "corpus.lists", folder.root, whole_names=True)
    splits, lists = Splits(corpus.splits), []
    for file, match in paths.among(folder.others).items():
        values, names = match.groupdict(), [file, posixpath.basename(file), stem(file)]
        side = splits.side_of(*names, values["split"]) if "split" in values else ""
        lists.append(List(folder.document(file), values, side))
    return lists


def audio_of(own: List, folder: Folder, corpus: CorpusSettings) -> list[str]:
    """Return the recordings in the folders where `listed_in` says that a list's are."""
    return [file for place in places_of(own, folder, corpus) for file in audio_below(folder, place)]


def places_of(own: List, folder: Folder, corpus: CorpusSettings) -> list[str]:
    """Return the folders of `listed_in` for one list, from whose own folder they start."""
    start, places = posixpath.dirname(folder.relative(own.document.path)), []
    for text in each(corpus.listed_in):
        if unknown := {token[1] for token in TOKEN.finditer(text)} - {None, *own.values}:
            raise SpeechmillError(f"corpus.listed_in: corpus.lists has no wildcard {min(unknown)}")
        filled = TOKEN.sub(lambda token: own.values.get(token[1], token[0][0]), text)
        place = posixpath.normpath(posixpath.join(start, filled))
        places.append("" if place == "." else place)
    return places


def grid_of(
    document: Document, folder: Folder, corpus: CorpusSettings, *, quotes_are_text: bool = False
) -> Grid:
    """Read a list's cells, under the description's `headings` if it has any."""
    if fairseq.is_manifest(document):
        return fairseq.read_manifest(document, folder)
    if not corpus.headings:
        return read_grid(document, folder, quotes_are_text=quotes_are_text)
    width, rows = len(corpus.headings), rows_without_header(document, len(corpus.headings))
    with_audio = (at for at, row in enumerate(rows[:TITLE_ROWS]) if any(map(is_audio, row[1])))
    body = [
        (
            line,
            cells if len(cells) <= width else [*cells[: width - 1], " ".join(cells[width - 1 :])],
        )
        for line, cells in rows[next(with_audio, 0) :]  # below any title
    ]
    if not body:  # or the recordings that it should hold out might train
        raise SpeechmillError(f"{document.path} is empty")
    return Grid(document.path, [(0, list(corpus.headings)), *body])
