"""One row for each recording, whatever the corpus's layout."""

from collections.abc import Mapping
from types import MappingProxyType
from typing import Any, NamedTuple

MISSING = "missing: there is no such file"
OVER_THE_CAP = "over corpus.max_per_class"

Span = tuple[float, float | None]  # seconds; None is the file's end
Columns = Mapping[str, Any]  # the user's own, with values as JSON has them
NO_COLUMNS: Columns = MappingProxyType({})


class Recording(NamedTuple):
    """An audio file, or a part of one, with what its corpus says of it. "" is nothing said."""

    file: str  # absolute, or relative to `root`; with forward slashes
    label: str = ""
    speaker: str = ""
    split: str = ""  # train, val or test, where the corpus has its own
    span: Span | None = None  # for part of a file
    name: str = ""  # the file's stem, unless the reader gives one
    root: str = "audio"  # which of the corpus's folders holds the file
    rejected: str = ""  # why it cannot be used
    unused: str = ""  # why it is not wanted
    channel: int | None = None  # from 0, where the corpus names one
    origin: str = ""  # for a clip that speechmill exported: the hash of the file it was cut from
    speaker_guessed: bool = False  # from a folder, which may be a topic
    cut_from: str = ""  # what a pattern's {recording} says; files that share it stay together
    original: str = ""  # the recording that it is an augmented copy of, where the corpus says
    columns: Columns = NO_COLUMNS  # stays last, since listings leave it out

    @property
    def shown_file(self) -> str:
        """The file as it is shown to the user: among several corpora, after its corpus's name.

        That name comes from the root, which is then called `<corpus>/audio`.
        """
        corpus = self.root.rpartition("/")[0]
        return f"{corpus}/{self.file}" if corpus and self.file[:1] != "/" else self.file


class Pair(NamedTuple):
    """A clean recording and its noisy counterpart, for the enhancement branch."""

    clean: str  # files are absolute, or relative to the roots `<source>_clean` and `<source>_noisy`
    noisy: str  # empty when noise is to be mixed in
    source: str
    speaker: str = ""
    split: str = ""  # val or test, where the corpus holds it out
    name: str = ""
    rejected: str = ""
    unused: str = ""
    speaker_guessed: bool = False  # from the path, by a general rule
    columns: Columns = NO_COLUMNS  # stays last, since listings leave it out
