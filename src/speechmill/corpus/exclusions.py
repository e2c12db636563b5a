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

# A clip's name is its recording's, with @2, @3 and so on for the clips after the first.
LATER_CLIP = re.compile(r"(.*?)(@\d+)?", re.DOTALL)


class Entry(NamedTuple):
    """A row of a list of exclusions.

    With no header, its one cell may name a clip or a file, so both fields hold that cell.
    """

    clip: str
    file: str
    one_clip: bool  # a `clip` column names it, so it cannot stand for a whole file


def read_exclusions(
    path: Path, recordings: Sequence[Recording], roots: Mapping[str, Folder], notes: list[str]
) -> set[Exclusion]:
    """Return the clips and the recordings that the list at `path` names.

    Names that the corpus lacks are added to `notes`. They are an error if it lacks them all.
    """
    named = {row.name.casefold(): row for row in recordings if row.name}
    entries = _entries(path, named)
    in_files = _recordings_in_files(entries, named, roots)
    found = set[Exclusion]()
    unknown = list[str]()
    for entry, in_file in zip(entries, in_files, strict=True):
        name, number = _name_and_number(entry.clip)
        if name + number in named:  # an exported clip is a recording of its own
            name += number
            number = ""
        row = named.get(name)
        # The file is the surer guide: a spreadsheet turns the name 007 into 7, but not 007.wav.
        if entry.one_clip and len(in_file) == 1:
            row = in_file[0]
        if row:
            found.add(Exclusion(row.name, row.name + number))
        elif in_file and not entry.one_clip:
            found |= {Exclusion(row.name, "") for row in in_file}
        else:
            unknown.append(entry.clip or entry.file)
    if unknown:
        problem = f"exclude: {path} names {first_few(unknown)}, which the corpus does not list"
        if not found:
            raise SpeechmillError(problem)
        notes.append(problem)
    return found


def _recordings_in_files(
    entries: Sequence[Entry], named: Mapping[str, Recording], roots: Mapping[str, Folder]
) -> Iterator[list[Recording]]:
    """Yield, for each entry, the recordings in the file that it names.

    The file may be spelt as speechmill's tables show it, or by any path that leads to it.
    """
    by_real_path: dict[str, list[Recording]] = defaultdict(list)
    by_shown_file: dict[str, list[Recording]] = defaultdict(list)
    for row in named.values():
        by_real_path[roots[row.root].real_path(row.file)].append(row)
        by_shown_file[row.shown_file].append(row)
    files = [from_text(entry.file) for entry in entries]
    paths_by_root = [_real_paths(files, folder) for folder in roots.values()]
    for file, *paths in zip(files, *paths_by_root, strict=True):
        if file in by_shown_file:
            yield by_shown_file[file]
        else:
            yield [row for path in dict.fromkeys(paths) for row in by_real_path.get(path, [])]


def _real_paths(files: Sequence[str], folder: Folder) -> list[str]:
    """Return the real path of each listed file, or "" for one that is not found."""
    located = locate(folder, files, [folder.root, Path.cwd()])
    return [folder.real_path(file) if file else "" for file in located]


def _entries(path: Path, named: Mapping[str, Recording]) -> list[Entry]:
    """Read a list's rows, below its title and its header if it has them."""

    def is_clip_or_file(cell: str) -> bool:
        return is_audio(cell) or _name_and_number(cell)[0] in named

    rows = []
    for _, cells in table_rows(Document.at(path)):
        line = " ".join(cells)  # a name with spaces in it may have been cut into cells
        rows.append([line] if _name_and_number(line)[0] in named else cells)
    for at, cells in enumerate(rows[:TITLE_ROWS]):
        if any(map(is_clip_or_file, cells)):
            break
        header = list(map(simplified, cells))
        file_headings = [name for name in HEADINGS["file"] if name in header and name != "clip"]
        if "clip" in header or file_headings:
            clip_column = header.index("clip") if "clip" in header else None
            file_column = header.index(file_headings[0]) if file_headings else None
            return list(_below_header(rows[at + 1 :], clip_column, file_column))
    names = [_likeliest_name(row) for row in rows]
    below_title = next((at for at, name in enumerate(names) if is_clip_or_file(name)), 0)
    return [Entry(name, name, one_clip=False) for name in names[below_title:]]


def _likeliest_name(row: list[str]) -> str:
    """Return a row's first audio file, or else its first cell that is not empty."""
    first_filled = next(filter(None, row))
    return next(filter(is_audio, row), first_filled)


def _below_header(
    rows: list[list[str]], clip_column: int | None, file_column: int | None
) -> Iterator[Entry]:
    """Yield the entries of a list with a header. A column that it lacks is None."""
    for row in rows:
        name = _cell(row, clip_column)
        path = _cell(row, file_column)
        if name and not is_audio(name):
            yield Entry(name, path, one_clip=True)
        elif name or path:
            yield Entry(name or path, name or path, one_clip=False)


def _cell(row: list[str], column: int | None) -> str:
    """Return a row's cell, or "" if there is no such column or the row is too short."""
    return row[column] if column is not None and column < len(row) else ""


def _name_and_number(clip: str) -> tuple[str, str]:
    """Return a clip's recording, in lower case, and its number such as "@2", or "" for none."""
    parts = LATER_CLIP.fullmatch(from_text(clip))
    assert parts
    return parts[1].casefold(), parts[2] or ""
