"""What an archive's name says: its format, and the folder that it would be unpacked into."""

import posixpath
import re
from functools import lru_cache
from itertools import zip_longest

from speechmill.corpus.sides import split_named
from speechmill.corpus.words import is_container, words

SUFFIX = re.compile(
    r"\.(zip|parquet|arrow|ark|tar(?:\.(?:gz|bz2|xz|zst))?|tgz|tbz2|txz|tzst)(?=/|$)", re.IGNORECASE
)
NUMBER = re.compile(r"[\W_]*(?:shard|part|chunk)?[\W_]*\d+(?:-of-\d+.*)?$", re.IGNORECASE)
# Other numbers may belong to a name, as in es_419 and lre07.
SHARD_NUMBER = re.compile(r"[\W_]\d\d?$|0\d\d|\d{4}|shard|part|chunk", re.IGNORECASE)
# Words in an archive's name that tell nothing of what it holds.
SAY_NOTHING = {"archive", "batch", "chunk", "corpus", "dataset", "default", "part", "recording"}
SAY_NOTHING |= {"shard", "shards"}


def archive_format(file: str) -> str:
    """Return tar, zip, parquet, arrow or ark; or "" for another file."""
    found = SUFFIX.search(file.rpartition("/")[2])
    kind = found[1].lower() if found else ""
    return "tar" if kind.startswith("t") else kind


def archive_stem(name: str) -> str:
    """Return a name without its archive suffix: `de.tar.gz` gives de."""
    return SUFFIX.sub("", name)


@lru_cache(maxsize=4096)
def as_unpacked(folder: str) -> str:
    """Return a folder's path with each archive on the way as the folder that it stands for.

    `de.zip/de` gives de, `data/train-00001-of-00004.parquet` data/train, and `shard-01.tar/de` de.
    """
    if not SUFFIX.search(folder):
        return folder
    levels = folder.split("/")
    result = []
    for name, inner in zip_longest(levels, levels[1:], fillvalue=""):
        if not archive_format(name):
            result.append(name)
            continue
        stem = archive_stem(name)
        level = _without_number(stem)
        is_repeated_inside = inner.casefold() in (level.casefold(), stem.casefold())
        if not (_says_nothing(level) or is_repeated_inside):
            result.append(level)
    return "/".join(result)


def unpacked_path(file: str) -> str:
    """Return a file's path in the folder that `as_unpacked` gives."""
    folder, _, name = file.rpartition("/")
    return posixpath.join(as_unpacked(folder), name) if folder else file


def unpacked_in_place(folder: str) -> str:
    """Return a folder's path as if each archive on the way had been unpacked where it lies."""
    return "/".join(name for name in folder.split("/") if not archive_format(name))


def _without_number(name: str) -> str:
    """Return a name without the shard numbers at its end: `train-00001-of-00004` gives train."""
    while number := NUMBER.search(name):
        rest = name[: number.start()]
        if not (SHARD_NUMBER.search(number[0]) or _says_nothing(rest) or split_named(rest)):
            break
        name = rest
    return name


def _says_nothing(name: str) -> bool:
    """Tell whether a name has only generic words, such as `dataset` or `shard`."""
    return all(word in SAY_NOTHING or is_container(word) for word in words(name))
