"""What the words in a name say: of a folder, a table, a column or a cell."""

import re
from collections.abc import Collection, Iterable
from functools import lru_cache

HELD_OUT = {"": 0, "train": 1, "val": 2, "test": 3}
SPLIT_WORDS = {
    "train": "training|train|trn",
    "val": "validation|valid|val|development|devel|dev",
    "test": "testing|test|tst|evaluation|eval|holdout|heldout",
}
FILLER = "sets?|data|split|list|files|audio|wavs?"
COMPOUND = re.compile(rf"(?:{'|'.join(SPLIT_WORDS.values())})+(?:{FILLER}|s)?")
WORD = re.compile(r"[A-Z]+(?![^\W\d_A-Z])|[A-Z]?[^\W\d_A-Z]+")
# Short names that some corpora give their splits. Most are also codes of languages.
ABBREVIATION = re.compile(r"(tr|cv|dt|va|tt|et|te|ts)(\d.*|_.*)?", re.IGNORECASE)
UNSEEN = {"blind", "ood", "unseen"}
NEGATIONS = {"no", "non", "not", "without"}
# Folders that hold recordings and say nothing about them.
CONTAINER = re.compile(
    r"(?:[\W_]*+(?:audios?|clips|data|files|flac|mp3s?|ogg|opus|recordings|sounds|wave?s?|"
    r"converted|normali[sz]ed|processed|raw|resampled|samples|segments|\d+k(?:hz)?))+\d*",
    re.IGNORECASE,
)


def words(name: str) -> list[str]:
    """`trainingData_v2` gives training, data, v."""
    return [word.casefold() for word in WORD.findall(name)]


@lru_cache(maxsize=4096)
def split_named(name: str) -> str:
    """The split that a name speaks of, or "". Of several, as in train_dev, the most held out."""
    found = words(re.sub(r"(?i)(hold|held)[\W_]out", "holdout", name))
    # In train_no_dev, no is a negation. In no_dev, it is Norwegian.
    kept = (w for at, w in enumerate(found) if at < 2 or found[at - 1] not in NEGATIONS)
    named = " ".join(filter(COMPOUND.fullmatch, kept))
    return most_held_out(
        side
        for side, spelt in SPLIT_WORDS.items()
        if re.search(spelt, named.replace("eval", "tst"))
    )


def without_split(name: str) -> str:
    """`en_us_train` gives en_us, and `train_set2` nothing."""
    rest = WORD.sub(
        lambda word: (
            "" if re.fullmatch(f"{COMPOUND.pattern}|{FILLER}", word[0].lower()) else word[0]
        ),
        name,
    )
    return rest.strip(" ._-") if WORD.search(rest) else ""


def abbreviate_splits(names: Collection[str]) -> bool:
    """Whether names such as tr05, dt05 and et05, taken together, may be splits."""
    starts = {found[1].lower() if (found := ABBREVIATION.fullmatch(n)) else "" for n in names}
    return "tr" in starts and len(starts) > 1 and "" not in starts


def most_held_out(splits: Iterable[str]) -> str:
    return max(splits, key=HELD_OUT.__getitem__, default="")


def is_container(name: str) -> bool:
    return bool(CONTAINER.fullmatch(name))
