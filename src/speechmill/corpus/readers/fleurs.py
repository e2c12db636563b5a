"""FLEURS: `<language>/<split>.tsv` with no header, and `<language>/audio/<split>/` or its tar."""

import re
from collections.abc import Iterator
from itertools import dropwhile
from pathlib import Path

from speechmill.corpus.archives.names import as_unpacked
from speechmill.corpus.columns import HEADINGS, simplified
from speechmill.corpus.folder import Folder
from speechmill.corpus.locate import locate
from speechmill.corpus.recording import MISSING, Recording
from speechmill.corpus.suffixes import is_audio, stem, suffix
from speechmill.corpus.text import first_words, table_rows
from speechmill.corpus.tree import answer_for, which_split
from speechmill.corpus.words import split_named
from speechmill.errors import SpeechmillError
from speechmill.settings import CorpusSettings


def recognises(folder: Folder, corpus: CorpusSettings) -> bool:
    """A table that heads a label, speaker or split is an ordinary one, and says more."""
    tables = [table for table in _tables(folder) if split_named(stem(table))]
    first_line = first_words(folder.root / tables[0]).partition("\n")[0] if tables else ""
    headings = set(map(simplified, re.split("[\t,;]", first_line)))
    roles = ("label", "speaker", "split")
    return bool(tables) and all(headings.isdisjoint(HEADINGS[role]) for role in roles)


def read(folder: Folder, corpus: CorpusSettings) -> Iterator[Recording]:
    for table in _tables(folder):
        path = folder.root / table
        answer = answer_for(corpus.splits, table, path.name)
        if not (side := split_named(path.stem) if answer is None else answer) and answer is None:
            raise which_split("the table", [table], ["train.tsv"])
        folder.choices.splits[path.name] = side or "none"
        inside = table.removesuffix(path.name) + f"audio/{path.stem}/"
        listed = [inside + name for name in _names(path)]
        for wanted, file in zip(listed, locate(folder, listed), strict=True):
            problem = "" if file else MISSING
            yield Recording(file or wanted, path.parent.name, split=side, rejected=problem)


def _tables(folder: Folder) -> list[str]:
    """Those that have a folder of audio, or whose language has one for another split."""
    tables = [Path(table) for table in folder.others if suffix(table) == "tsv"]
    unpacked = [t for t in tables if (folder.root / t.parent / "audio" / t.stem.lower()).is_dir()]
    if not unpacked:
        archives = set(map(as_unpacked, folder.all_archives))
        unpacked = [t for t in tables if str(t.parent / "audio" / t.stem.lower()) in archives]
    places = {table.parent for table in unpacked}
    return [
        str(table)
        for table in tables
        if table in unpacked or (table.parent in places and split_named(table.stem))
    ]


def _names(path: Path) -> Iterator[str]:
    rows = table_rows(path, quotes_are_text=True)
    body = list(dropwhile(lambda row: not any(map(is_audio, row[1])), rows))  # a title or header
    for line, cells in body or rows:
        if not (name := next(filter(is_audio, cells), "")):
            raise SpeechmillError(f"{path}, line {line}: expected an id, a tab and an audio file")
        yield name.replace("\\", "/").rpartition("/")[2]
