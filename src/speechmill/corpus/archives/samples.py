"""Sorts out what a tar or zip holds beside its recordings.

A small file with a recording's key describes that recording, as in WebDataset. Any other that may
be a list is copied to a shelf, since a compressed tar would have to be read again to reach it.
"""

import json
import os
import posixpath
from collections import defaultdict
from collections.abc import Callable
from pathlib import Path

from xxhash import xxh3_64_hexdigest

from speechmill.corpus.archives.members import Fields, Listing, Member, as_fields
from speechmill.corpus.suffixes import LIST_SUFFIXES, stem, suffix
from speechmill.runtime.files import replacing

LARGEST_TEXT = 1 << 20  # bytes of a file that may be a list, for it to be held in memory
LARGEST_NOTE = 256  # the same for any other file, such as WebDataset's label
LARGEST_LIST = 2 << 30  # bytes of a list, for it to be copied to the shelf
MOST_LISTS = 20_000  # of one archive
TABLES = ("csv", "tsv")


def member_name(stored: str) -> str:
    """Return a name without a leading `/` or `./`; or "" for a hidden file, the system's."""
    parts = [part for part in stored.replace("\\", "/").split("/") if part not in ("", ".")]
    hidden = any(part == "__MACOSX" or (part[0] == "." and part != "..") for part in parts)
    return "" if hidden else "/".join(parts)


class Others:
    """The members of one archive that are not audio, collected while it is listed."""

    def __init__(self, shelf: Path) -> None:
        self._shelf = shelf
        self._small: dict[str, bytes | None] = {}  # None for one that is damaged
        self._copies: dict[str, str] = {}  # the rest, each with its copy's name; "" for none

    def add(self, name: str, size: int, read: Callable[[int], bytes]) -> None:
        """Take in a member. `read(count)` gives its next `count` bytes."""
        may_be_list = _may_be_list(name)
        if size <= (LARGEST_TEXT if may_be_list else LARGEST_NOTE):
            self._small[name] = read(size)
        elif may_be_list and size <= LARGEST_LIST:
            with replacing(self._copy_of(name), durable=False) as draft, draft.open("wb") as copy:
                for start in range(0, size, LARGEST_TEXT):
                    copy.write(read(min(LARGEST_TEXT, size - start)))
            self._copies[name] = self._copy_of(name).name
        else:
            self.pass_over(name)

    def pass_over(self, name: str) -> None:
        """Note a member's name without reading it."""
        self._copies[name] = ""

    def add_damaged(self, name: str) -> None:
        self._small[name] = None

    def joined(self, members: list[Member], problem: str) -> Listing:
        """Return the archive's listing, in which each member has the fields of its key's files."""
        by_key = defaultdict(list)
        for member in members:
            for key in _keys(member.name):
                by_key[key].append(member)

        def key_of(name: str) -> str:
            """Return the key of the recordings that a file describes, or "" if there are none."""
            keys = [] if suffix(name) in TABLES else _keys(name)
            return next((key for key in keys if key in by_key), "")

        others = {name: copy for name, copy in self._copies.items() if not key_of(name)}
        damaged = {}
        for name, data in self._small.items():
            key = key_of(name)
            if not key:
                others[name] = self._shelve(name, data) if len(others) < MOST_LISTS else ""
                continue
            fields = _fields(name, data, ending=name[len(key) + 1 :])
            for member in by_key[key]:
                if fields is None:
                    damaged[member.name] = f"damaged: {posixpath.basename(name)} is not JSON"
                member.fields.update(fields or {})
        members = [
            member._replace(problem=member.problem or damaged.get(member.name, ""))
            for member in members
        ]
        return Listing(members, others, problem)

    def _shelve(self, name: str, data: bytes | None) -> str:
        """Copy a file that may be a list to the shelf, and return the copy's name; "" for none."""
        if data is None or not _may_be_list(name):
            return ""
        with replacing(self._copy_of(name), durable=False) as draft:
            draft.write_bytes(data)
        return self._copy_of(name).name

    def _copy_of(self, name: str) -> Path:
        """Return the path of a member's copy, named by a hash: its name could lead anywhere."""
        return self._shelf / xxh3_64_hexdigest(os.fsencode(name))


def _may_be_list(name: str) -> bool:
    return suffix(name.removesuffix(".gz")) in LIST_SUFFIXES


def _fields(name: str, data: bytes | None, ending: str) -> Fields | None:
    """Return what a JSON or text file says, or None if it is damaged. A pickle is never opened.

    A plain value becomes one field, called `ending`: what follows the key in the file's name.
    """
    if data is None:
        return None
    try:
        value = json.loads(data) if suffix(name) == "json" else data.decode("utf-8-sig").strip()
    except ValueError, RecursionError:
        return None if suffix(name) == "json" else {}
    return as_fields(value if isinstance(value, dict) else {ending: value})


def _keys(name: str) -> list[str]:
    """Return the keys that may tie a file to a recording: its path up to the last or first dot.

    WebDataset's key ends at the first dot, but most names that hold dots end at the last.
    """
    folder, slash, leaf = name.rpartition("/")
    to_last_dot = folder + slash + stem(leaf)
    to_first_dot = folder + slash + leaf.partition(".")[0]
    return [to_last_dot] if to_last_dot == to_first_dot else [to_last_dot, to_first_dot]
