"""Reads the user's lists of clips or files to leave out."""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from speechmill.corpus.clips import Exclusion
from speechmill.corpus.folder import Document, Folder
from speechmill.corpus.locate import locate
from speechmill.corpus.recording import Recording
from speechmill.corpus.suffixes import is_audio
from speechmill.corpus.tables.headings import HEADINGS, TITLE_ROWS
from speechmill.corpus.tables.text import table_rows
from speechmill.corpus.words import simplified
from speechmill.runtime.errors import SpeechmillError, first_few
from speechmill.runtime.files import from_text

LATER_CLIP = re.compile(r"(.*?)(@\d+)?", re.DOTALL)


class Entry(NamedTuple):
    """A row of a list. With no header, its one cell may be either."""

    clip: str
    file: str
    one_clip: bool


def read_exclusions(
    path: Path, recordings: Sequence[Recording], roots: Mapping[str, Folder], notes: list[str]
) -> set[Exclusion]:
    named = {row.name.casefold(): row for row in recordings if row.name}
    entries = _entries(path, named)
    in_file: dict[str, list[Recording]] = defaultdict(list)
    as_shown: dict[str, list[Recording]] = defaultdict(list)
    for own in named.values():
        in_file[roots[own.root].real_path(own.file)].append(own)
        as_shown[own.shown_file].append(own)
    files = [from_text(entry.file) for entry in entries]
    located = [
        [file and root.real_path(file) for file in locate(root, files, [root.root, Path.cwd()])]
        for root in roots.values()
    ]
    found, unknown = set[Exclusion](), list[str]()
    for entry, *paths in zip(entries, *located, strict=True):
        by_file = as_shown.get(from_text(entry.file)) or [
            own for path in dict.fromkeys(paths) for own in in_file.get(path or "", [])
        ]
        name, later = _parts(entry.clip)
        if name + later in named:  # an exported clip is a recording of its own
            name, later = name + later, ""
        row = named.get(name)
        # A spreadsheet turns the name 007 into 7, and leaves 007.wav alone.
        if entry.one_clip and len(by_file) == 1:
            row = by_file[0]
        if row:
            found.add(Exclusion(row.name, row.name + later))
        elif by_file and not entry.one_clip:
            found |= {Exclusion(row.name, "") for row in by_file}
        else:
            unknown.append(entry.clip or entry.file)
    if unknown:
        problem = f"exclude: {path} names {first_few(unknown)}, which the corpus does not list"
        if not found:
            raise SpeechmillError(problem)
        notes.append(problem)
    return found


def _entries(path: Path, named: Mapping[str, Recording]) -> list[Entry]:
    rows = [cells for _, cells in table_rows(Document.at(path))]
    rows = [[line] if _parts(line := " ".join(row))[0] in named else row for row in rows]
    for at, cells in enumerate(rows[:TITLE_ROWS]):
        if any(is_audio(cell) or _parts(cell)[0] in named for cell in cells):
            break
        header = list(map(simplified, cells))
        files = [header.index(h) for h in HEADINGS["file"] if h in header and h != "clip"]
        if "clip" in header or files:
            clip = header.index("clip") if "clip" in header else None
            return list(_below_header(rows[at + 1 :], clip, files[0] if files else None))
    cells = [
        next((cell for cell in row if is_audio(cell)), next(filter(None, row))) for row in rows
    ]
    known = (at for at, c in enumerate(cells) if is_audio(c) or _parts(c)[0] in named)
    return [Entry(cell, cell, False) for cell in cells[next(known, 0) :]]  # below any title


def _below_header(rows: list[list[str]], clip: int | None, file: int | None) -> Iterator[Entry]:
    for row in map(dict, map(enumerate, rows)):
        name, path = row.get(clip, ""), row.get(file, "")  # type: ignore[arg-type]
        if name and not is_audio(name):
            yield Entry(name, path, True)
        elif name or path:
            yield Entry(name or path, name or path, False)


def _parts(clip: str) -> tuple[str, str]:
    """The recording's name, in lower case, and what a later clip adds to it."""
    parts = LATER_CLIP.fullmatch(from_text(clip))
    assert parts
    return parts[1].casefold(), parts[2] or ""
