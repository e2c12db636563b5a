"""Tells which folders of a corpus are splits, which only hold files, and which name something.

The folders are judged from the top down, each with its siblings. The methods that do so share:

- `place`: the folders down to the siblings' parent;
- `paths`: each sibling's path, by its name;
- `sides`: each sibling's side of the split, or "" if it is not a split;
- `unanswered`: the siblings of which the config's `splits` says nothing.
"""

import os
from collections import defaultdict
from collections.abc import Collection, Iterable
from itertools import takewhile
from typing import Literal, NamedTuple

from speechmill.corpus.archives.names import archive_format, as_unpacked
from speechmill.corpus.propose.columns import abbreviate_splits
from speechmill.corpus.questions import ask, which_split
from speechmill.corpus.sides import Splits, around_split, split_named
from speechmill.corpus.words import is_container, words
from speechmill.runtime.errors import first_few

ALSO_PERSONAL_NAMES = {"dev", "val"}
KINDS_OF_SPEECH = {"female", "male", "read", "scripted", "spont", "spontaneous"}
UNSEEN = {"blind", "ood", "unseen"}  # words that hint at a test set


class Level(NamedTuple):
    """One folder on the way to a file. With neither a side nor a name, it says nothing."""

    folder: str
    side: str = ""  # train, val, test or unused, if it is a split
    name: str = ""  # what it names, such as a class or a speaker


class Place(tuple[Level, ...]):
    """The folders on the way to a file."""

    @property
    def names(self) -> list[str]:
        """What the folders name, from the top down, such as the class and then the speaker."""
        return [level.name for level in self if level.name]

    @property
    def deciding(self) -> int | None:
        """The position of the level that gives the split: the first unused one, or the last."""
        splits = [at for at, level in enumerate(self) if level.side]
        unused = [at for at in splits if self[at].side == "unused"]
        if unused:
            return unused[0]
        return splits[-1] if splits else None

    @property
    def split(self) -> str:
        """The file's side of the split, or "" if none of its folders is a split."""
        return "" if self.deciding is None else self[self.deciding].side


class Tree:
    """The folders that hold some `files`, each with its `Place`.

    With `classes`, the names are going to be read as classes and speakers. `asks` says beside which
    splits a folder that names none is asked about, and `setting` where the answer goes.
    """

    def __init__(
        self,
        files: Iterable[str],
        splits: Splits,
        *,
        classes: bool = False,
        asks: Literal["never", "beside train", "beside any"] = "beside train",
        setting: str = "corpus.splits",
    ) -> None:
        self._splits = splits
        self._setting = setting
        self._classes = classes
        self._asks = asks
        self.sides: dict[str, str] = {}  # what it took folders for, as the setting would say it
        folders = {file.rpartition("/")[0] for file in files}
        outside = [folder for folder in folders if folder.startswith("/")]
        # Files outside the corpus's folder are read from where their paths part.
        self._outside = f"{os.path.commonpath(outside).rstrip('/')}/" if outside else "/"
        self._wrapper = _wrapper(folders) if classes and not outside else ""
        self._children: dict[str, set[str]] = defaultdict(set)
        for folder in map(self._relative, folders):
            while folder:
                folder, _, name = folder.rpartition("/")
                self._children[folder].add(name)
        self._places: dict[str, Place] = {}
        self._descend("", Place(), [])

    def place_of(self, file: str) -> Place:
        """Return the place of a file's folder, which is empty if the tree lacks that folder."""
        return self._places.get(self._relative(file.rpartition("/")[0]), Place())

    def _relative(self, folder: str) -> str:
        """Return a folder's path from the top of the tree, as if its archives were unpacked."""
        start = self._outside if folder.startswith("/") else self._wrapper
        return as_unpacked(f"{folder}/".removeprefix(start)[:-1])

    def _descend(self, folder: str, place: Place, peers: list[str]) -> None:
        """Place a folder's subfolders. `peers` are the folders of all the classes, once known."""
        self._places[folder] = place
        paths = {name: f"{folder}/{name}".lstrip("/") for name in sorted(self._children[folder])}
        given = {name: self._splits.given(path, name) for name, path in paths.items()}
        unanswered = {name for name in paths if given[name] is None}
        sides = {name: split_named(name) if side is None else side for name, side in given.items()}
        self._reconsider(sides, unanswered, paths, place, peers)
        if self._asks != "never":
            self._refuse_doubt(sides, unanswered, paths, place)
        labels = self._labels_in_split_names(sides, unanswered, paths, place)
        ordinary = [name for name in paths if not sides[name]]
        if not place.names:
            peers = [paths[name] for name in ordinary]
        for name, path in paths.items():
            if sides[name]:
                self.sides[name] = sides[name]
                level = Level(name, sides[name], labels.get(name, ""))
            elif self._says_nothing(name, path, place, ordinary):
                level = Level(name)
            else:
                level = Level(name, name=name)
            self._descend(path, Place([*place, level]), peers)

    def _reconsider(
        self,
        sides: dict[str, str],
        unanswered: set[str],
        paths: dict[str, str],
        place: Place,
        peers: list[str],
    ) -> None:
        """Correct the `sides` that `unanswered` names suggest, in the light of their neighbours."""
        kinds = set(sides.values()) - {""}
        has_ordinary = "" in sides.values()  # folders that are no splits
        stands_alone = len(kinds) < 2 or (has_ordinary and "train" not in kinds)
        guessed = [name for name in paths if name in unanswered and sides[name]]
        for name in guessed:
            is_trainval = sides[name] == "val" and "train" in name.casefold()
            if is_trainval and kinds == {"val", "test"} and not has_ordinary:
                sides[name] = "train"  # there is no other to train on
            elif stands_alone and self._is_only_a_name(name, place, peers, has_ordinary):
                sides[name] = ""
                self.sides[paths[name]] = "none"

    def _says_nothing(self, name: str, path: str, place: Place, beside: list[str]) -> bool:
        """Tell whether a folder only holds files, and names neither a class nor a speaker.

        Such are the last folders of de/wav, de/de and de/de_wavs, and of de/female if the speakers
        lie below it.
        """
        if not place.names:
            return is_container(name) and not self._is_a_class(name, path, beside)
        rest = name.casefold().removeprefix(place.names[-1].casefold())
        sorts_speakers = name.casefold() in KINDS_OF_SPEECH and bool(self._children[path])
        return is_container(name) or not rest or is_container(rest) or sorts_speakers

    def _is_a_class(self, name: str, path: str, beside: list[str]) -> bool:
        """Tell whether a folder with a container's name, such as raw, is a class after all.

        Among three-letter codes, raw is Rawang's; unless it holds those same codes again.
        """
        others = {other for other in beside if not is_container(other)}
        are_codes = all(len(code) == 3 and code.isalpha() for code in [name, *others])
        holds_classes = not others.isdisjoint(self._children[path])
        return self._classes and bool(others) and are_codes and not holds_classes

    def _is_only_a_name(
        self, name: str, place: Place, peers: list[str], has_ordinary: bool
    ) -> bool:
        """Tell whether a folder only looks like a split, as that of a speaker called Dev does.

        With `has_ordinary`, folders that are no splits lie beside it.
        """
        side = split_named(name)
        if place.split and side == "train":
            return True
        among_speakers = place.names or (has_ordinary and name.istitle() and not self._classes)
        if side != "val" or not among_speakers or not (has_ordinary or name.istitle()):
            return False
        split_words = {word for word in words(name) if split_named(word)}
        in_classes = [self._children[peer] for peer in peers]
        in_every_class = len(peers) > 1 and all(name in names for names in in_classes)
        beside_train = any("train" in map(split_named, names) for names in in_classes)
        return split_words <= ALSO_PERSONAL_NAMES and not (in_every_class or beside_train)

    def _refuse_doubt(
        self, sides: dict[str, str], unanswered: set[str], paths: dict[str, str], place: Place
    ) -> None:
        """Ask about folders that name no split, where they may be one."""
        splits = [name for name, side in sides.items() if side not in ("", "unused")]
        others = [name for name in paths if name in unanswered and not sides[name]]
        if not others:
            return
        doubtful = others
        if not splits:
            # Two plain codes with different contents, as tr and et, are Turkish and Estonian.
            shared = set.intersection(*(self._children[paths[name]] for name in others))
            are_codes = len(others) <= 2 and "".join(others).isalpha()
            if not abbreviate_splits(others) or (are_codes and not (place.names or shared)):
                return
        elif self._asks != "beside any" and "train" not in sides.values():
            doubtful = [name for name in others if UNSEEN & set(words(name))]
            guessed = [name for name in splits if name in unanswered]
            if self._classes and place.names:  # test_ood is a split, and test_user a speaker
                doubtful += [
                    name for name in guessed if sides[name] == "test" and around_split(name)
                ]
            elif self._classes:
                doubtful += self._beside_held_out(others, splits, guessed, paths)
        if doubtful:
            shown = [paths[name] for name in doubtful]
            raise which_split("the folder", shown, splits, self._setting)

    def _beside_held_out(
        self, others: list[str], splits: list[str], guessed: list[str], paths: dict[str, str]
    ) -> list[str]:
        """Return those of `others` that hold a held-out set's classes again, and so may be splits.

        The rest may be classes, which can lie beside a held-out set. Asks about a `guessed`
        validation set that has no classes in it.
        """
        inside = {inner for name in splits for inner in self._children[paths[name]]}
        inside = {name for name in inside if not is_container(name)}
        for name in guessed:
            if split_named(name) == "val" and not (inside or around_split(name)):
                problem = f"{paths[name]} has no folders of classes, so it may be a class itself"
                raise ask(f"{problem} (none), or else unused", {self._setting: {name: "none"}})
        holding = [name for name in others if self._children[paths[name]] & inside]
        return [name for name in holding if name not in inside and not is_container(name)]

    def _labels_in_split_names(
        self, sides: dict[str, str], unanswered: set[str], paths: dict[str, str], place: Place
    ) -> dict[str, str]:
        """Return the class in each of such names as de_train, de_test and en_train."""
        rests = {name: around_split(name) for name in paths if sides[name] and split_named(name)}
        trained = [name for name in rests if sides[name] == "train" and rests[name]]
        # In de_train_big the class comes first, and in cv_train_de last.
        firsts = {tuple(words(rests[name][0])) for name in trained}
        lasts = {tuple(words(rests[name][-1])) for name in trained}
        label_at = 0 if len(firsts) >= len(lasts) else -1
        if place.names or not self._classes or max(len(firsts), len(lasts)) < 2:
            return {}
        with_subfolders = [
            name for name in trained if not all(map(is_container, self._children[paths[name]]))
        ]
        if unanswered.intersection(with_subfolders):
            raise ask(
                f"the classes could be the subfolders of {first_few(trained, 3)}, or in the names",
                {
                    self._setting: dict.fromkeys(trained, "train"),
                    "corpus.pattern": "{label}_{split}/{speaker}/{_}",
                },
            )
        if with_subfolders:
            return {}
        return {name: rest[label_at] for name, rest in rests.items() if rest}


def _wrapper(folders: Collection[str]) -> str:
    """Return the start of the paths that only wraps the corpus, or "" if there is none.

    A corpus that is one archive starts inside it, and inside the one folder that it holds.
    """
    shared = os.path.commonpath(folders or [""]).split("/")
    wrapper = "/".join(takewhile(lambda name: not split_named(name), shared))
    is_wrapped = archive_format(wrapper.partition("/")[0]) and wrapper not in folders
    return f"{wrapper}/" if is_wrapped else ""
