"""Finds the files that a list names.

Lists are written on other machines: with backslashes, from another folder, in another letter
case, or as bare names or ids. A list is read in one way throughout, so that a missing file is
not taken for a namesake somewhere else.
"""

import os
import posixpath
import unicodedata
from collections import defaultdict
from collections.abc import Sequence
from functools import lru_cache
from pathlib import Path

from speechmill.corpus.archives.names import as_unpacked
from speechmill.corpus.folder import Folder
from speechmill.corpus.suffixes import is_audio, stem

SAMPLE = 50
Index = dict[str, list[str]]


def locate(folder: Folder, listed: Sequence[str], bases: Sequence[Path] = ()) -> list[str | None]:
    """Each file, relative to the folder if it lies there, or None unless exactly one fits.

    Paths start from whichever of `bases` most of them exist in; by default, from the folder.
    If most are nowhere, the folder's archives are looked into.
    """
    found = _locate(folder, listed, bases)
    wanted = [file for text, file in zip(listed, found, strict=True) if is_audio(text)]
    lost = 2 * wanted.count(None) > len(wanted) or (listed and not (folder.audio or any(found)))
    if lost and folder.archives and folder.open_archives():
        return _locate(folder, listed, bases)
    return found


def _locate(folder: Folder, listed: Sequence[str], bases: Sequence[Path]) -> list[str | None]:
    base = likeliest_base(listed, bases or [folder.root])
    top, at_top = f"{folder.root}/", base == folder.root
    found: list[str | None] = []
    guesses: dict[int, tuple[tuple[str, ...], str]] = {}
    for at, text in enumerate(listed):
        if at_top and text in folder.files:
            found.append(text)
            continue
        spelt = posixpath.join(base, text.replace("\\", "/"))
        path = posixpath.normpath(spelt).removeprefix(top)
        if path in folder.files or os.path.isfile(folder.root / path):
            found.append(path)
        elif os.path.isfile(spelt):  # `..` after a link
            found.append(os.path.realpath(spelt))
        else:
            found.append(None)
            if guess := _guess(folder, path, bare=not set(text) & set("/\\")):
                guesses[at] = guess
    dropped = {prefix for prefix, _ in guesses.values()} | ({()} if any(found) else set())
    for at, (prefix, file) in guesses.items():
        if not any(prefix[:length] in dropped for length in range(len(prefix))):
            found[at] = file
    return found


def likeliest_base(listed: Sequence[str], bases: Sequence[Path]) -> Path:
    paths = [text.replace("\\", "/") for text in listed[:: len(listed) // SAMPLE + 1]]
    return max(bases, key=lambda base: sum(os.path.isfile(base / path) for path in paths))


def _guess(folder: Folder, path: str, *, bare: bool) -> tuple[tuple[str, ...], str] | None:
    """The leading folders that have to be dropped from a path, and the file that then fits."""
    by_path, by_name = _indexes(folder, len(folder.audio))
    parts = _fold(path).split("/")
    for start in range(len(parts)):
        if matches := by_path.get("/".join(parts[start:])):
            return (tuple(parts[:start]), matches[0]) if len(matches) == 1 else None
    inside = "/".join([*parts[:-1], ""])
    matches = by_name.get(parts[-1], []) if bare else []
    matches = [file for file in matches if _fold(file).startswith(inside)] or matches
    return ((), matches[0]) if len(matches) == 1 else None


@lru_cache(maxsize=1)
def _indexes(folder: Folder, count: int) -> tuple[Index, Index]:
    """`count` makes them new when archives have added to the folder's audio."""
    by_path: Index = defaultdict(list)
    by_name: Index = defaultdict(list)
    for file in folder.audio:
        name, ending = file.rpartition("/")[2], len(file.rpartition("/")[2]) - len(stem(file))
        paths = [file]
        if packed := folder.packed.get(file):  # a list names it as if it had been unpacked
            paths.append(posixpath.join(as_unpacked(posixpath.dirname(file)), name))
            paths.append(posixpath.join(posixpath.dirname(packed.archive), packed.member.name))
        for index, keys in ((by_path, paths), (by_name, [name])):
            for spelling in {end for key in keys for end in (key, key[: len(key) - ending])}:
                index[_fold(spelling)].append(file)
    return by_path, by_name


def _fold(text: str) -> str:
    return unicodedata.normalize("NFC", text).casefold()
