"""Proposes what the folders of an enhancement corpus are: its sets, splits and speakers."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from typing import NamedTuple

from speechmill.corpus.archives.names import as_unpacked
from speechmill.corpus.folder import Folder
from speechmill.corpus.propose.choices import Choices
from speechmill.corpus.propose.columns import abbreviate_splits
from speechmill.corpus.propose.pair_names import says_nothing, side_named, without_side
from speechmill.corpus.propose.patterns import names_give_splits
from speechmill.corpus.propose.tree import UNSEEN, Tree
from speechmill.corpus.questions import which_split
from speechmill.corpus.sides import Splits, split_named
from speechmill.corpus.suffixes import stem
from speechmill.corpus.words import words
from speechmill.runtime.errors import first_few

SETTING = "enhancement.splits"


class PairSet(NamedTuple):
    """A folder of clean recordings and the folder of their noisy versions."""

    name: str  # what the folders' paths share; "" if they are called just clean and noisy
    split: str  # "" if the set is in no split
    clean: str  # the two folders, below the root; "" for one that is missing
    noisy: str


def sets_in(root: Folder, splits: Splits, choices: Choices) -> Iterator[PairSet]:
    """Yield the folders that differ only by the words clean and noisy."""
    sets = _folders_by_set(root)
    sides = {
        name: splits.side_of(*folders.values(), name or "clean") for name, folders in sets.items()
    }
    doubtful = [name for name in sets if sides[name] is None]
    if "train" not in sides.values() and not abbreviate_splits(doubtful):
        doubtful = [name for name in doubtful if UNSEEN & set(words(name))]
    if doubtful:
        shown = [name or "clean" for name in doubtful]
        with_split = [name for name in sets if sides[name]]
        raise which_split("the set", shown, with_split, SETTING)
    for name, folders in sets.items():
        side = sides[name] or ""
        if side:
            choices.splits[name or "clean"] = side
        yield PairSet(name, side, folders.get("clean", ""), folders.get("noisy", ""))


def _folders_by_set(root: Folder) -> dict[str, dict[str, str]]:
    """Return each set's `clean` and `noisy` folders. Audio that is in no set is noted in `root`."""
    sets: dict[str, dict[str, str]] = defaultdict(dict)
    outside = set()
    for folder in sorted({as_unpacked(file.rpartition("/")[0]) for file in root.audio}):
        levels = folder.split("/")
        with_side = [at for at, name in enumerate(levels) if side_named(name)]
        if not with_side:
            outside.add(folder or ".")
            continue
        # A folder called just clean comes first, since LibriSpeech has sets such as dev-clean.
        at = next((at for at in with_side if not without_side(levels[at])), with_side[0])
        name = "/".join([*levels[:at], without_side(levels[at])]).strip("/")
        sets[name][side_named(levels[at])] = "/".join(levels[: at + 1])
    if len(sets) > 1:
        only_noisy = [name for name in sets if "clean" not in sets[name]]  # blind test sets
        for name in only_noisy:
            outside.add(sets.pop(name)["noisy"])
    if unused := first_few(sorted(outside)):
        root.notes.append(
            f"the audio in {unused} is in no set of clean and noisy folders, and is not used"
        )
    return sets


def splits_in_paths(files: Sequence[str], splits: Splits, choices: Choices) -> dict[str, str]:
    """Return each file's side, by its folders or else by its name; nothing if neither tells."""
    tree = Tree(files, splits, setting=SETTING)
    choices.splits |= tree.sides
    sides = {file: tree.place_of(file).split for file in files}
    if len(set(sides.values())) > 1:  # a folder that is the only split, as dev-clean, is none
        return sides
    if names_give_splits(files):
        return {file: split_named(stem(file)) for file in files}
    return {}


def speakers_in_folders(files: Sequence[str]) -> dict[str, str]:
    """Return each file's top subfolder, or the first below a folder that holds them all."""
    tree = Tree(files, Splits({}), asks="never")
    names_of = {}
    for file in files:
        names_of[file] = [name for name in tree.place_of(file).names if not says_nothing(name)]
    level = 0
    while _holds_all_in_subfolders(names_of.values(), level):
        level += 1
    return {file: names[level] for file, names in names_of.items() if names}


def _holds_all_in_subfolders(paths: Collection[list[str]], level: int) -> bool:
    """Tell whether all the paths have the same folders down to `level`, and more below it."""
    starts = {tuple(names[: level + 1]) for names in paths}
    return len(starts) == 1 and all(len(names) > level + 1 for names in paths)
