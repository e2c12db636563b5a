"""The sides of a split, the names that stand for them, and the setting `splits`.

A side is train, val, test or unused. "" is no side, which leaves the choice to speechmill.
"""

import re
from collections.abc import Iterable, Mapping
from functools import lru_cache

from speechmill.corpus.words import WORD, words

HELD_OUT = {"": 0, "train": 0, "val": 1, "test": 2, "unused": 3}  # how far from training each is
SIDES = ("", "train", "val", "test", "unused")
SPLIT_WORDS = {
    "train": "training|train|trn",
    "val": "validation|valid|val|development|devel|dev",
    "test": "testing|test|tst|evaluation|eval|holdout|heldout",
}
FILLER = "sets?|data|split|list|files|audio|wavs?"
# One word that names a split, perhaps run together with others: train, traindev, testset.
COMPOUND = re.compile(rf"(?:{'|'.join(SPLIT_WORDS.values())})+(?:{FILLER}|s)?")
HOLD_OUT = re.compile(r"(?i:(?:hold|held)[\W_]out)")
# Short names that some corpora give their splits. Most are also codes of languages.
SHORT_NAMES = {"tr": "train", "cv": "val", "dt": "val", "va": "val"}
SHORT_NAMES |= dict.fromkeys(["tt", "et", "te", "ts"], "test")
ABBREVIATION = re.compile(rf"({'|'.join(SHORT_NAMES)})(\d.*|_.*)?", re.IGNORECASE)
NEGATIONS = {"no", "non", "not", "without"}


def most_held_out(sides: Iterable[str]) -> str:
    """Return the side that is furthest from training. Any side comes before "", which is none."""
    return max(sides, key=SIDES.index, default="")


@lru_cache(maxsize=4096)
def split_named(name: str) -> str:
    """Return the side that a name speaks of, or "". Of several, as in train_dev, the later."""
    found = words(HOLD_OUT.sub("holdout", name))
    # In train_no_dev, no is a negation. In no_dev, it is Norwegian.
    affirmed = [word for at, word in enumerate(found) if at < 2 or found[at - 1] not in NEGATIONS]
    named = " ".join(filter(COMPOUND.fullmatch, affirmed))
    named = named.replace("eval", "tst")  # or its end would be read as val
    return most_held_out(side for side, spelt in SPLIT_WORDS.items() if re.search(spelt, named))


def likely_side(name: str, otherwise: str) -> str:
    """Return the side that a name such as tr05 may stand for, to offer in a question."""
    found = ABBREVIATION.fullmatch(name.rpartition("/")[2])
    return SHORT_NAMES[found[1].lower()] if found else otherwise


def around_split(name: str) -> list[str]:
    """Return what else a name says, on each side of its split: `en_us_train_set` gives en_us."""

    def mark_split(word: re.Match[str]) -> str:
        return "/" if re.fullmatch(f"{COMPOUND.pattern}|{FILLER}", word[0].lower()) else word[0]

    parts = WORD.sub(mark_split, HOLD_OUT.sub("/", name)).split("/")
    return [part.strip(" ._-") for part in parts if WORD.search(part)]


class Splits:
    """The setting `splits`, which says what the names of folders, tables and cells stand for."""

    def __init__(self, setting: Mapping[str, str]) -> None:
        self._sides = {
            name.casefold().strip("/"): "" if side == "none" else side
            for name, side in setting.items()
        }

    def given(self, *names: str) -> str | None:
        """Return the side of the first name that the setting has: "" for `none`, None if absent."""
        for name in names:
            if name.casefold() in self._sides:
                return self._sides[name.casefold()]
        return None

    def side_of(self, *names: str) -> str | None:
        """Return the side that the setting gives the names, or else that the last one speaks of.

        The result is "" where the setting says `none`, and None where neither tells.
        """
        given = self.given(*names)
        if given is not None:
            return given
        return split_named(names[-1]) or None
