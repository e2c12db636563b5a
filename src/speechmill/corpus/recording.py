"""The rows that readers yield, whatever the corpus's layout."""

from typing import NamedTuple

SPLIT_WORDS = {
    **dict.fromkeys(["train", "training"], "train"),
    **dict.fromkeys(["val", "valid", "validation", "dev", "development"], "val"),
    **dict.fromkeys(["test", "testing", "eval", "evaluation"], "test"),
}


class Recording(NamedTuple):
    file: str  # relative to `root`, with forward slashes
    label: str = ""
    speaker: str = ""
    split: str = ""  # train, val or test, where the corpus has its own
    span: tuple[float, float | None] | None = None  # seconds, for part of a file
    name: str = ""  # the file's stem, unless the reader gives one
    root: str = "audio"  # which of the corpus's folders holds the file
    rejected: str = ""  # why it cannot be used
    unused: str = ""  # why it is not wanted


class Pair(NamedTuple):
    clean: str  # files are relative to the roots `<source>_clean` and `<source>_noisy`
    noisy: str  # empty when noise is to be mixed in
    source: str
    speaker: str = ""
    test: bool = False
    name: str = ""
    rejected: str = ""
