"""What the folders of a corpus stand for: splits first, and then classes and speakers."""

import os
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from itertools import takewhile
from typing import Literal, NamedTuple

from speechmill.corpus.archives.names import archive_format, as_unpacked
from speechmill.corpus.folder import Choices
from speechmill.corpus.suffixes import stem
from speechmill.corpus.words import (
    UNSEEN,
    abbreviate_splits,
    is_container,
    split_named,
    without_split,
    words,
)
from speechmill.errors import Question, first_few

ALSO_PERSONAL_NAMES = {"dev", "val"}
KINDS_OF_SPEECH = {"female", "male", "read", "scripted", "spont", "spontaneous"}
SAMPLE = 200


class Place(NamedTuple):
    split: str = ""  # train, val, test or unused
    names: tuple[str, ...] = ()  # the levels that are neither splits nor mere containers


NOWHERE = Place()


def answer_for(answers: Mapping[str, str], *names: str) -> str | None:
    """What corpus.splits says of the first of `names` that it has; "" stands for `none`."""
    folded = {key.casefold().strip("/"): side for key, side in answers.items()}
    side = next((folded[name.casefold()] for name in names if name.casefold() in folded), None)
    return "" if side == "none" else side


def which_split(
    what: str, names: Sequence[str], beside: Iterable[str], advice: str = ""
) -> Question:
    example = f"as in {{{names[0]!r}: test}}, with train, val, test, unused or none"
    others = first_few(sorted(set(beside) - set(names)), 3)
    return Question(
        f"cannot tell which split {what} {first_few(names)} belongs to"
        f"{f', beside {others}' if others else ''}; {advice or f'say in corpus.splits, {example}'}"
    )


def splits_in_file_names(files: Sequence[str]) -> list[str] | None:
    """For a corpus that calls most of its files train_001.wav, test_001.wav and the like."""
    sample = [split_named(stem(file)) for file in files[:: len(files) // SAMPLE + 1]]
    if "train" not in sample or 2 * sample.count("") > len(sample):
        return None
    return [split_named(stem(file)) for file in files]


def _wrapper(folders: Collection[str]) -> str:
    """A corpus that is one archive starts inside it, and inside the one folder that it holds."""
    shared = os.path.commonpath(folders or [""]).split("/")
    wrapper = "/".join(takewhile(lambda name: not split_named(name), shared))
    return (
        f"{wrapper}/"
        if archive_format(wrapper.partition("/")[0]) and wrapper not in folders
        else ""
    )


class Tree:
    """Maps each folder that holds one of `files` to its `Place`.

    With `classes`, the levels are going to be read as classes and speakers. `asks` says beside
    which splits a folder that names none is asked about, and `advice` what to do then.
    """

    def __init__(
        self,
        files: Iterable[str],
        answers: Mapping[str, str],
        choices: Choices,
        *,
        classes: bool = False,
        asks: Literal["never", "beside train", "beside any"] = "beside train",
        advice: str = "",
    ) -> None:
        self._answers, self._choices, self._advice = answers, choices, advice
        self._classes, self._asks = classes, asks
        self._children: dict[str, set[str]] = defaultdict(set)
        folders = {file.rpartition("/")[0] for file in files}
        # Files outside the corpus's folder are read from where their paths part.
        outside = [folder for folder in folders if folder[:1] == "/"]
        self._outside = f"{os.path.commonpath(outside).rstrip('/')}/" if outside else "/"
        self._wrapper = _wrapper(folders) if classes and not outside else ""
        for folder in map(self._relative, folders):
            while folder:
                folder, _, name = folder.rpartition("/")
                self._children[folder].add(name)
        self._places: dict[str, Place] = {}
        self._descend("", NOWHERE, [])

    def place_of(self, file: str) -> Place:
        return self._places.get(self._relative(file.rpartition("/")[0]), NOWHERE)

    def _relative(self, folder: str) -> str:
        start = self._outside if folder[:1] == "/" else self._wrapper
        return as_unpacked(f"{folder}/".removeprefix(start)[:-1])

    def _descend(self, folder: str, place: Place, peers: list[str]) -> None:
        self._places[folder] = place
        paths = {name: f"{folder}/{name}".lstrip("/") for name in sorted(self._children[folder])}
        answered = {name: answer_for(self._answers, path, name) for name, path in paths.items()}
        guessed = {name: split_named(name) for name in paths if answered[name] is None}
        sides = {name: answered[name] or guessed.get(name, "") for name in paths}
        kinds, crowd = set(sides.values()) - {""}, "" in sides.values()
        for name in (name for name in guessed if sides[name]):
            joint = sides[name] == "val" and "train" in name.casefold()
            if joint and kinds == {"val", "test"} and not crowd:
                sides[name] = "train"  # trainval, when there is no other to train on
            elif (len(kinds) < 2 or (crowd and "train" not in kinds)) and self._is_only_a_name(
                name, place, peers, crowd
            ):
                sides[name] = ""
                self._choices.splits[paths[name]] = "none"
        self._check(paths, sides, guessed, place)
        labels = self._labels_in_split_names(paths, sides, guessed, place)
        ordinary = [paths[name] for name in paths if not sides[name]]
        for name, path in paths.items():
            names = place.names
            if sides[name]:
                self._choices.splits[name] = sides[name]
                names += (labels[name],) if name in labels else ()
            elif not self._is_passed_over(name, path, names):
                names += (name,)
            inner = place.split if place.split == "unused" else sides[name] or place.split
            self._descend(path, Place(inner, names), ordinary if not place.names else peers)

    def _is_passed_over(self, name: str, path: str, above: tuple[str, ...]) -> bool:
        """As in de/wav, de/de, de/de_wavs, and de/female with the speakers below it."""
        rest = name.casefold().removeprefix(above[-1].casefold()) if above else name
        sorts_speakers = name.casefold() in KINDS_OF_SPEECH and above and self._children[path]
        return is_container(name) or not rest or is_container(rest) or bool(sorts_speakers)

    def _is_only_a_name(self, name: str, place: Place, peers: list[str], crowd: bool) -> bool:
        """As that of a speaker called Dev is. With `crowd`, ordinary folders lie beside it."""
        side = split_named(name)
        if place.split and side == "train":
            return True
        among_speakers = place.names or (crowd and name.istitle() and not self._classes)
        if side != "val" or not among_speakers or not (crowd or name.istitle()):
            return False
        said = {word for word in words(name) if split_named(word)}
        siblings = [self._children[peer] for peer in peers]
        everywhere = len(peers) > 1 and all(name in names for names in siblings)
        beside_train = any("train" in map(split_named, names) for names in siblings)
        return said <= ALSO_PERSONAL_NAMES and not (everywhere or beside_train)

    def _check(
        self, paths: dict[str, str], sides: dict[str, str], guessed: dict[str, str], place: Place
    ) -> None:
        splits = [name for name, side in sides.items() if side not in ("", "unused")]
        others = [name for name in guessed if not sides[name]]
        if self._asks == "never":
            return
        if not splits and abbreviate_splits(others):
            shared = set.intersection(*(self._children[paths[name]] for name in others))
            # Otherwise, tr and et are Turkish and Estonian.
            if place.names or shared or len(others) > 2 or not "".join(others).isalpha():
                raise which_split("the folder", [paths[n] for n in others], [], self._advice)
        if not (splits and others):
            return
        if not (self._asks == "beside any" or "train" in sides.values()):
            # Classes may lie beside a held-out set, but a folder of those same classes may not.
            top = self._classes and not place.names
            inside = {inner for name in splits for inner in self._children[paths[name]]}
            inside = {name for name in inside if not is_container(name)}
            others, beside = [], others
            if top:
                others = [n for n in beside if self._children[paths[n]] & inside]
                others = [n for n in others if n not in inside and not is_container(n)]
            others += [n for n in beside if UNSEEN & set(words(n))]
            if self._classes and place.names:  # test_ood is a split, and test_user a speaker
                others += [n for n in splits if guessed.get(n) == "test" and without_split(n)]
            for name in splits if top else []:
                if guessed.get(name) == "val" and not (inside or without_split(name)):
                    raise Question(
                        f"{paths[name]} has no folders of classes, so it may be a class itself; "
                        f"say in corpus.splits, with {{{name!r}: none}} or {{{name!r}: unused}}"
                    )
        if others:
            raise which_split("the folder", [paths[n] for n in others], splits, self._advice)

    def _labels_in_split_names(
        self, paths: dict[str, str], sides: dict[str, str], guessed: dict[str, str], place: Place
    ) -> dict[str, str]:
        """For folders such as de_train, de_test and en_train."""
        rests = {name: without_split(name) for name in paths if sides[name] and split_named(name)}
        trained = [name for name in rests if sides[name] == "train" and rests[name]]
        kinds = {tuple(words(rests[name])) for name in trained}
        if place.names or not self._classes or len(kinds) < 2:
            return {}
        deeper = [n for n in trained if not all(map(is_container, self._children[paths[n]]))]
        if set(deeper) & guessed.keys():
            raise Question(
                f"the classes could be in the names {first_few(trained, 3)} or in their "
                "subfolders; for the subfolders, list these names in corpus.splits, and "
                "otherwise give a table in corpus.labels"
            )
        return {} if deeper else {name: rest for name, rest in rests.items() if rest}
