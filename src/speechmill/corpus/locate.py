"""Finds the files that a list names.

Lists are written on other machines: with backslashes, from another folder, in another letter case,
as bare names or ids, or before the files were converted. A list is read in one way throughout, so
that a missing file is not taken for a namesake somewhere else.
"""

import os
import posixpath
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Sequence
from functools import lru_cache
from itertools import accumulate
from pathlib import Path

from speechmill.corpus.archives.names import as_unpacked, unpacked_in_place, unpacked_path
from speechmill.corpus.folder import Folder
from speechmill.corpus.sides import split_named
from speechmill.corpus.suffixes import is_audio, stem, suffix, without_suffix

SAMPLE = 50  # paths of a list that are tried, to see where they all start from
Index = dict[str, list[str]]  # the files that each path or name may stand for
Guess = tuple[tuple[str, ...], str]  # the leading folders to drop, and the file that then fits


def locate(folder: Folder, listed: Sequence[str], bases: Sequence[Path] = ()) -> list[str | None]:
    """Return the file that each listed path stands for, or None unless exactly one fits.

    A file is given relative to the folder if it lies there. Paths start from whichever of `bases`
    most of them exist in; by default, from the folder. If most are nowhere, the folder's archives
    are looked into.
    """
    found = _locate(folder, listed, bases)
    wanted = [file for text, file in zip(listed, found, strict=True) if is_audio(text)]
    most_are_missing = 2 * wanted.count(None) > len(wanted)
    has_no_audio = listed and not (folder.audio or any(found))
    if (most_are_missing or has_no_audio) and folder.archives and folder.open_archives():
        return _locate(folder, listed, bases)
    return found


def _locate(folder: Folder, listed: Sequence[str], bases: Sequence[Path]) -> list[str | None]:
    """Do as `locate` does, without opening any more archives."""
    base = likeliest_base(listed, bases or [folder.root], folder)
    top = f"{folder.root}/"
    at_top = base == folder.root
    found: list[str | None] = []
    guesses: dict[int, Guess] = {}  # for files that are not where the list says, by position
    converted: dict[int, Guess] = {}  # for files that are there only with another suffix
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
            bare = not set(text) & set("/\\")
            if guess := _guess(folder, path, bare=bare):
                guesses[at] = guess
            elif is_audio(path):
                guess = _guess(folder, without_suffix(path), bare=bare)
                if guess:
                    converted[at] = guess
    if converted:
        # A file that is listed under its own name is not also another's converted copy.
        taken = {*found, *(file for _, file in guesses.values())}
        taken.update(_contested(converted, listed))
        guesses |= {at: guess for at, guess in converted.items() if guess[1] not in taken}
    # Refuse a guess that drops more of the same leading folders than another path had to.
    dropped = {prefix for prefix, _ in guesses.values()}
    if any(found):
        dropped.add(())
    for at, (prefix, file) in guesses.items():
        if not any(prefix[:length] in dropped for length in range(len(prefix))):
            found[at] = file
    return found


def _contested(guesses: dict[int, Guess], listed: Sequence[str]) -> set[str]:
    """Return the files that were guessed for two or more different listed paths."""
    uses = Counter(file for _, file in guesses.values())
    claims = {(file, listed[at]) for at, (_, file) in guesses.items() if uses[file] > 1}
    claimants = Counter(file for file, _ in claims)
    return {file for file, count in claimants.items() if count > 1}


def likely_bases(folder: Folder, place: Path, listed: Sequence[str], side: str = "") -> list[Path]:
    """Return the folders from which the paths in a table at `place` may start."""
    has_folders = any("/" in file or "\\" in file for file in listed[:SAMPLE])
    bases = [folder.root]
    if has_folders or place.is_relative_to(folder.root):
        bases.append(place)
    if side:
        bases += [top for top in sorted(folder.root.iterdir()) if split_named(top.name) == side]
    return bases


def likeliest_base(
    listed: Sequence[str], bases: Sequence[Path], folder: Folder | None = None
) -> Path:
    """Return the base from which most of the paths lead to files, also in `folder`'s archives."""
    sample = listed[:: len(listed) // SAMPLE + 1]
    paths = [text.replace("\\", "/") for text in sample]

    def exists(path: Path) -> bool:
        return os.path.isfile(path) or bool(folder and folder.relative(path) in folder.packed)

    return max(bases, key=lambda base: sum(exists(base / path) for path in paths))


def audio_below(folder: Folder, place: str) -> list[str]:
    """Return the recordings at any depth below a place, which may lie in an archive."""
    groups = _places(folder, len(folder.audio)).get(_fold(place), [])
    return [file for files in groups for file in files]


def locate_among(files: Sequence[str], listed: Sequence[str]) -> list[str | None]:
    """Find each listed file among `files` by its name alone, with any suffix or none."""
    by_name = _unique({file: file.rpartition("/")[2] for file in files})
    names = [text.replace("\\", "/").rpartition("/")[2] for text in listed]
    if all(name in by_name for name in names):
        return [by_name[name] for name in names]
    by_stem = _unique({file: _fold(stem(file)) for file in files})
    return [
        by_name.get(name) or by_stem.get(_fold(stem(name) if is_audio(name) else name))
        for name in names
    ]


def _unique(names: dict[str, str]) -> dict[str, str]:
    """Turn a map from files to names into one from names to files, less any shared name."""
    uses = Counter(names.values())
    return {name: file for file, name in names.items() if uses[name] == 1}


@lru_cache(maxsize=1)
def _places(folder: Folder, count: int) -> dict[str, list[list[str]]]:
    """Map every folder, by each of its spellings, to the files of the folders in and below it.

    `count` is only for the cache, which it renews when archives have added to the folder's audio.
    """
    in_folder: Index = defaultdict(list)
    for file in folder.audio:
        in_folder[file.rpartition("/")[0]].append(file)
    places = defaultdict(list)
    for parent, files in in_folder.items():
        above = {""}
        for spelling in (parent, as_unpacked(parent), unpacked_in_place(parent)):
            above.update(accumulate(_fold(spelling).split("/"), posixpath.join))
        for place in above:
            places[place].append(files)
    return places


def _guess(folder: Folder, path: str, *, bare: bool) -> Guess | None:
    """Find the one file that fits the end of a path; or, for a `bare` name, that has the name."""
    by_path, by_name = _indexes(folder, len(folder.audio))
    parts = _fold(path).split("/")
    for start in range(len(parts)):
        if matches := by_path.get("/".join(parts[start:])):
            return (tuple(parts[:start]), matches[0]) if len(matches) == 1 else None
    if not bare:
        return None
    base = "/".join([*parts[:-1], ""])  # the folder that the name was looked for in, with a slash
    namesakes = by_name.get(parts[-1], [])
    matches = [file for file in namesakes if _fold(file).startswith(base)] or namesakes
    return ((), matches[0]) if len(matches) == 1 else None


@lru_cache(maxsize=1)
def _indexes(folder: Folder, count: int) -> tuple[Index, Index]:
    """Index the recordings by path and by name, each with its suffix and without it.

    `count` is only for the cache, which it renews when archives have added to the folder's audio.
    """
    by_path: Index = defaultdict(list)
    by_name: Index = defaultdict(list)
    arks = [file for file in folder.others if suffix(file) == "ark"]
    for file in folder.audio + arks:
        name = file.rpartition("/")[2]
        suffix_length = len(name) - len(stem(file))
        paths = [file]
        if packed := folder.packed.get(file):  # a list names it as if it had been unpacked
            paths.append(unpacked_path(file))
            paths.append(posixpath.join(posixpath.dirname(packed.archive), packed.member.name))
        for index, keys in ((by_path, paths), (by_name, [name])):
            spellings = set(keys)
            for key in keys:
                spellings.add(key[: len(key) - suffix_length])
            for spelling in spellings:
                index[_fold(spelling)].append(file)
    return by_path, by_name


def _fold(text: str) -> str:
    """Return text in a form that ignores letter case, and how a system stores accents."""
    return unicodedata.normalize("NFC", text).casefold()
