"""Reads lists of `noisy clean [seconds]`, as if their files had been given as two folders."""

import csv
import os
import re
from collections.abc import Sequence
from pathlib import Path

from speechmill.corpus.folder import Document
from speechmill.corpus.locate import likeliest_base
from speechmill.corpus.propose.pair_names import says_nothing, side_named, speaker_in_name
from speechmill.corpus.recording import Pair
from speechmill.corpus.sides import most_held_out, split_named
from speechmill.corpus.suffixes import is_audio
from speechmill.corpus.tables.headings import HEADINGS
from speechmill.corpus.tables.text import AUDIO_NAME, numbered_lines, read_text
from speechmill.corpus.words import simplified, words
from speechmill.runtime.errors import SpeechmillError

NOT_COLUMNS = {"", *HEADINGS["speaker"], *HEADINGS["split"]}  # the other headings are the user's
MIXED_IN = {"noise", "rir", "room"}
SYNONYMS = {"target": "clean", "reference": "clean", "input": "noisy", "mixture": "noisy"}


def read_pair_list(path: Path, source: str) -> tuple[list[Pair], Path]:
    """Return the pairs, with all that the list says of them, and their base folder."""
    header, rows = _header_and_rows(path)
    clean_is_first = _clean_comes_first(_sides_in(rows[0], header), header)
    speaker_columns = [
        at for at, heading in enumerate(header) if simplified(heading) in HEADINGS["speaker"]
    ]
    pairs = []
    for cells in rows:
        if clean_is_first:
            clean, noisy = _sides_in(cells, header)
        else:
            noisy, clean = _sides_in(cells, header)
        others = [
            cell for at, cell in enumerate(cells) if not (is_audio(cell) or at in speaker_columns)
        ]
        sides = [split_named(cell) for cell in others if " " not in cell]
        split = most_held_out([source, *sides])
        speaker = next((cells[at] for at in speaker_columns if at < len(cells)), "")
        columns = {
            heading: cell
            for heading, cell in zip(header, cells, strict=False)
            if cell not in (clean, noisy) and simplified(heading) not in NOT_COLUMNS
        }
        pairs.append(Pair(clean, noisy, source, speaker, split, columns=columns))
    files = [file for pair in pairs for file in (pair.clean, pair.noisy)]
    return pairs, likeliest_base(files, [path.parent, Path.cwd()])


def _header_and_rows(path: Path) -> tuple[list[str], list[list[str]]]:
    """Return a list's header, which is empty if it has none, and its rows of two files each."""
    header: list[str] = []
    rows: list[list[str]] = []
    for number, line in numbered_lines(read_text(Document.at(path))):
        if not (rows or AUDIO_NAME.search(line)):
            cells = _cells(line)
            if sum(map(bool, cells)) > 1:  # a single cell is a title
                header = cells
        elif line.strip(" \t,;") and not line.startswith("#"):
            cells = _cells(line)
            if len(_sides_in(cells, header)) != 2:
                raise SpeechmillError(
                    f"{path}, line {number}: expected a noisy file and a clean file"
                )
            rows.append(cells)
    if not rows:
        raise SpeechmillError(f"{path} names no audio files")
    return header, rows


def _sides_in(cells: list[str], header: list[str]) -> list[str]:
    """Return a row's audio files. Of more than two, those that were only mixed in are left out."""
    files = list(filter(is_audio, cells))
    if len(files) <= 2:
        return files
    pairs = zip(header, cells, strict=False)
    mixed_in = {cell for heading, cell in pairs if not MIXED_IN.isdisjoint(words(heading))}
    return [file for file in files if file not in mixed_in]


def _clean_comes_first(files: list[str], header: list[str]) -> bool:
    """Tell whether the first of a row's two files is clean, by their paths or else the header."""
    first, second = (set(words(file)) for file in files)
    # Only the words in which the paths differ count. "" is for a path that names neither side.
    sides = [side_named(" ".join(first - second)), side_named(" ".join(second - first))]
    if not any(sides):
        header_words = [SYNONYMS.get(word, word) for cell in header for word in words(cell)]
        sides = list(filter(side_named, header_words))
    return sides in (["clean", "noisy"], ["clean", ""], ["", "noisy"])


def _below_common_folder(paths: Sequence[str]) -> list[str]:
    """Return the paths without the folders that they all start with."""
    common = os.path.commonpath([os.path.dirname(path) for path in paths]).rstrip("/")
    return [path[len(common) + 1 :] for path in paths]


def listed_speakers(pairs: Sequence[tuple[str, str]]) -> list[str]:
    """Guess the speaker of each pair of whole (clean, noisy) paths; "" where nothing names one.

    It is a folder inside the folder of clean files, or one above it, or the start of the name.
    """
    names_inside = []
    names_above = []
    differing = _below_common_folder([clean for clean, _ in pairs])
    for (clean, noisy), rest in zip(pairs, differing, strict=True):
        levels = clean.split("/")[:-1]
        common_depth = clean.count("/") - rest.count("/")
        clean_level = _clean_level(levels, noisy.split("/")[:-1])
        first_inside = common_depth if clean_level is None else clean_level + 1
        names_inside.append(_first_name(levels[first_inside:]))
        names_above.append(_first_name(levels[common_depth:clean_level][::-1]))
    many_above = len(set(names_above)) > 2  # two may be a training set and a test set
    speakers = []
    for inside, above, (clean, noisy) in zip(names_inside, names_above, pairs, strict=True):
        if many_above:
            speakers.append(inside or above or speaker_in_name(clean, noisy))
        else:
            speakers.append(inside or speaker_in_name(clean, noisy) or above)
    return speakers


def _clean_level(clean: list[str], noisy: list[str]) -> int | None:
    """Return which of a clean file's folders is the one for clean files.

    Returns None if the noisy file lies in folders of all the same names.
    """
    unshared = [at for at, name in enumerate(clean) if name not in noisy]
    for at in unshared:
        if side_named(clean[at]):
            return at
    return unshared[0] if unshared else None


def _first_name(levels: list[str]) -> str:
    """Return the first folder that could be a speaker's, or "". `Dev` could be, but not `dev`."""
    names = (name for name in levels if not says_nothing(name))
    return next((name for name in names if not split_named(name) or name.istitle()), "")


def _cells(line: str) -> list[str]:
    """Split a line at tabs, semicolons, commas or else spaces, minding double quotes."""
    # In a line that names audio, only a mark that follows a file's suffix is the separator.
    before_mark = r"\.\w+\W*" if AUDIO_NAME.search(line) else ""
    separator = next((mark for mark in "\t;," if re.search(before_mark + mark, line)), " ")
    text = line.replace("\\", "/").strip(" ")
    try:
        cells = next(csv.reader([text], delimiter=separator, skipinitialspace=True))
    except csv.Error:
        return []
    return [cell.strip() for cell in cells]
