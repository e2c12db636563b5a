"""Proposes what the folders of an enhancement corpus are: its sets, splits and speakers."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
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
    name: str
    split: str
    clean: str  # the two folders, below the root
    noisy: str


def sets_in(root: Folder, splits: Splits, choices: Choices) -> Iterator[PairSet]:
    """Yield the folders that differ only by the words clean and noisy."""
    sets: dict[str, dict[str, str]] = defaultdict(dict)
    outside = set()
    for folder in sorted({as_unpacked(file.rpartition("/")[0]) for file in root.audio}):
        levels = folder.split("/")
        # A folder called just clean comes first, since LibriSpeech has sets such as dev-clean.
        if sided := [at for at, name in enumerate(levels) if side_named(name)]:
            at = next((at for at in sided if not without_side(levels[at])), sided[0])
            name = "/".join([*levels[:at], without_side(levels[at])]).strip("/")
            sets[name][side_named(levels[at])] = "/".join(levels[: at + 1])
        else:
            outside.add(folder or ".")
    for name in [name for name in sets if "clean" not in sets[name] and len(sets) > 1]:
        outside.add(sets.pop(name)["noisy"])  # a blind test set
    if unused := first_few(sorted(outside)):
        root.notes.append(
            f"the audio in {unused} is in no set of clean and noisy folders, and is not used"
        )
    sides = {name: splits.side_of(*own.values(), name or "clean") for name, own in sets.items()}
    unnamed = [name for name in sets if sides[name] is None]
    if "train" not in sides.values() and not abbreviate_splits(unnamed):
        unnamed = [name for name in unnamed if UNSEEN & set(words(name))]
    if unnamed:
        raise which_split(
            "the set", [n or "clean" for n in unnamed], filter(sides.get, sets), SETTING
        )
    for name, own in sets.items():
        if side := sides[name] or "":
            choices.splits[name or "clean"] = side
        yield PairSet(name, side, own.get("clean", ""), own.get("noisy", ""))


def splits_in_paths(files: Sequence[str], splits: Splits, choices: Choices) -> dict[str, str]:
    """Return each file's side, by its folders or else by its name."""
    tree = Tree(files, splits, setting=SETTING)
    choices.splits |= tree.sides
    sides = {file: tree.place_of(file).split for file in files}
    if len(set(sides.values())) > 1:  # a folder that is the only split, as dev-clean, is none
        return sides
    return {file: split_named(stem(file)) for file in files} if names_give_splits(files) else {}


def speakers_in_folders(files: Sequence[str]) -> dict[str, str]:
    """Return each file's top subfolder, or the first below a folder that holds them all."""
    tree = Tree(files, Splits({}), asks="never")
    names = {file: [n for n in tree.place_of(file).names if not says_nothing(n)] for file in files}
    level = 0
    while len({tuple(own[: level + 1]) for own in names.values()}) == 1 and all(
        len(own) > level + 1 for own in names.values()
    ):
        level += 1
    return {file: own[level] for file, own in names.items() if own}
