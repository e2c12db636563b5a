"""The rows that readers yield, whatever the corpus's layout."""

from typing import NamedTuple

MISSING = "missing: there is no such file"


class Recording(NamedTuple):
    file: str  # absolute, or relative to `root`; with forward slashes
    label: str = ""
    speaker: str = ""
    split: str = ""  # train, val or test, where the corpus has its own
    span: tuple[float, float | None] | None = None  # seconds, for part of a file
    name: str = ""  # the file's stem, unless the reader gives one
    root: str = "audio"  # which of the corpus's folders holds the file
    rejected: str = ""  # why it cannot be used
    unused: str = ""  # why it is not wanted
    channel: int | None = None  # from 0, where the corpus names one
    speaker_guessed: bool = False  # from a folder, which may be a topic


class Pair(NamedTuple):
    clean: str  # files are absolute, or relative to the roots `<source>_clean` and `<source>_noisy`
    noisy: str  # empty when noise is to be mixed in
    source: str
    speaker: str = ""
    split: str = ""  # val or test, where the corpus holds it out
    name: str = ""
    rejected: str = ""
