"""Common Voice: `<locale>/clips/` beside unquoted TSVs; and its Spontaneous Speech."""

from collections.abc import Iterator
from pathlib import Path

from speechmill.corpus.columns import simplified
from speechmill.corpus.folder import Folder, TooManyFiles
from speechmill.corpus.locate import locate
from speechmill.corpus.readers import sampled_release, spontaneous
from speechmill.corpus.recording import MISSING, Recording
from speechmill.corpus.suffixes import stem, suffix
from speechmill.corpus.text import first_words, table_rows
from speechmill.corpus.tree import answer_for
from speechmill.corpus.words import split_named
from speechmill.errors import SpeechmillError
from speechmill.settings import CorpusSettings

EVERYTHING = "validated.tsv"
LISTS = ("test.tsv", "dev.tsv", "train.tsv", EVERYTHING)

LARGE_LIST, LARGEST_LIST = 100e6, 2e9  # bytes of validated.tsv, where a clip takes about 350


def recognises(folder: Folder, corpus: CorpusSettings) -> bool:
    return bool(spontaneous.lists_in(folder)) or any(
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
    yield from spontaneous.read(folder, corpus)
    locales = _sides(folder, corpus)
    if corpus.max_per_class and (folder.has_unlisted_clips or is_large(folder)):
        yield from sampled_release.read(folder, locales, corpus.max_per_class)
        return
    if is_large(folder, LARGEST_LIST):
        raise TooManyFiles(folder.root)
    for table, side in (item for own in locales for item in own.items()):
        path = folder.root / table
        rows = list(_clips(path))
        clips = table.removesuffix(path.name) + "clips/"
        listed = [clips + clip.replace("\\", "/").rpartition("/")[2] for clip, _ in rows]
        for wanted, file, (_, speaker) in zip(listed, locate(folder, listed), rows, strict=True):
            problem = "" if file else MISSING
            yield Recording(file or wanted, path.parent.name, speaker, side, rejected=problem)


def is_large(folder: Folder, size: float = LARGE_LIST) -> bool:
    return sum((folder.root / table).stat().st_size for table in folder.named(EVERYTHING)) > size


def _sides(folder: Folder, corpus: CorpusSettings) -> list[dict[str, str]]:
    """For each locale, the split of each table that is read."""
    locales: dict[Path, dict[str, str]]
    locales = {Path(table).parent: {} for name in LISTS for table in folder.named(name)}
    for table in folder.others:
        if suffix(table) not in ("tsv", "csv") or (path := Path(table)).parent not in locales:
            continue
        answer = answer_for(corpus.splits, table, path.name)
        side = split_named(stem(table)) if answer is None else answer
        if side or answer == "" or path.name.lower() == EVERYTHING:
            folder.choices.splits[path.name] = side or "none"
            locales[path.parent][table] = side
    return [locales[place] for place in sorted(locales)]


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
