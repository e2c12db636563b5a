"""Common Voice: `<locale>/clips/` beside unquoted TSVs."""

from collections.abc import Iterator
from pathlib import Path

from speechmill.corpus.columns import simplified
from speechmill.corpus.folder import Folder
from speechmill.corpus.locate import locate
from speechmill.corpus.recording import MISSING, Recording
from speechmill.corpus.suffixes import stem, suffix
from speechmill.corpus.text import first_words, table_rows
from speechmill.corpus.tree import answer_for
from speechmill.corpus.words import split_named
from speechmill.errors import SpeechmillError
from speechmill.settings import CorpusSettings

EVERYTHING = "validated.tsv"
LISTS = ("test.tsv", "dev.tsv", "train.tsv", EVERYTHING)


def recognises(folder: Folder, corpus: CorpusSettings) -> bool:
    return any(
        name == EVERYTHING
        or (
            (folder.root / table).with_name("clips").is_dir()
            and "clientid" in simplified(first_words(folder.root / table))
        )
        for name in LISTS
        for table in folder.named(name)
    )


def read(folder: Folder, corpus: CorpusSettings) -> Iterator[Recording]:
    """validated.tsv repeats the other lists, and a repeated clip keeps its most held-out side."""
    places = {Path(table).parent for name in LISTS for table in folder.named(name)}
    for table in folder.others:
        if suffix(table) not in ("tsv", "csv") or Path(table).parent not in places:
            continue
        path = folder.root / table
        answer = answer_for(corpus.splits, table, path.name)
        side = split_named(stem(table)) if answer is None else answer
        if not (side or answer == "" or path.name.lower() == EVERYTHING):
            continue
        folder.choices.splits[path.name] = side or "none"
        rows = list(_clips(path))
        clips = table.removesuffix(path.name) + "clips/"
        listed = [clips + clip.replace("\\", "/").rpartition("/")[2] for clip, _ in rows]
        for wanted, file, (_, speaker) in zip(listed, locate(folder, listed), rows, strict=True):
            problem = "" if file else MISSING
            yield Recording(file or wanted, path.parent.name, speaker, side, rejected=problem)


def _clips(path: Path) -> Iterator[tuple[str, str]]:
    clip = speaker = -1
    for line, cells in table_rows(path, quotes_are_text=True):
        if clip < 0 or cells[clip:][:1] == ["path"]:
            header = list(map(simplified, cells))
            if {"path", "clientid"} <= set(header):
                clip, speaker = header.index("path"), header.index("clientid")
        elif len(cells) <= max(clip, speaker) or not cells[clip]:
            raise SpeechmillError(f"{path}, line {line}: the row names no clip under path")
        else:
            yield cells[clip], cells[speaker]
    if clip < 0:  # an empty test.tsv would let its clips train, through validated.tsv
        raise SpeechmillError(f"{path}: expected a header with path and client_id")
