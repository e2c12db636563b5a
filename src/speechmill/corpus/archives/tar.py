"""Tar files, compressed or not."""

import posixpath
import tarfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import lru_cache
from pathlib import Path
from typing import Any

from xxhash import xxh3_64_hexdigest

from speechmill.corpus.archives.members import (
    LARGEST_MEMBER,
    TOO_LARGE,
    Listing,
    Member,
    Read,
    verified,
)
from speechmill.corpus.archives.samples import Others, member_name
from speechmill.corpus.archives.streams import CORRUPT, Stream, open_stream
from speechmill.corpus.scan import CHANGED
from speechmill.corpus.suffixes import is_audio
from speechmill.runtime.errors import UnreadableAudio

CUT_SHORT = "damaged: it is cut short"
MOST_LINKS_IN_A_ROW = 8


def list_members(path: str, hashed: bool, shelf: Path) -> Listing:
    """List the recordings in a tar, in one pass. If it is cut short, list those before the cut."""
    members: list[Member] = []
    entries: dict[str, tarfile.TarInfo] = {}  # by the names that links use
    links: dict[int, tarfile.TarInfo] = {}  # by their place among the members
    others = Others(shelf)
    problem = ""
    try:
        with open_stream(path) as stream:
            for entry in _entries(stream):
                entries[posixpath.normpath(entry.name)] = entry
                name = member_name(entry.name)
                if entry.isdir() or not name:
                    continue
                if is_audio(name):
                    if entry.islnk() or entry.issym():
                        links[len(members)] = entry
                    members.append(_member(name, entry, stream, hashed))
                elif entry.isreg():
                    others.add(name, entry.size, stream.read)
                else:
                    others.pass_over(name)
    except CORRUPT as error:  # its checksum comes last, so no earlier member can be trusted
        return Listing([], {}, f"damaged: {error}")
    except (EOFError, tarfile.TarError, ValueError) as error:
        problem = f"damaged: {error}" if isinstance(error, tarfile.HeaderError) else CUT_SHORT
    if links:
        targets = {at: _target(link, entries) for at, link in links.items()}
        _follow_links(path, members, targets, hashed)
    return others.joined(members, problem)


@contextmanager
def reader(path: str) -> Iterator[Read]:
    """Open a tar, and yield a function that reads a member's bytes."""

    @lru_cache(maxsize=1)  # links share their bytes, and going back would start a gzip again
    def read(position: int, size: int, content: str) -> bytes:
        try:
            stream.seek(position)
            return verified(stream.read(size), content)
        except (EOFError, *CORRUPT):
            raise UnreadableAudio(CHANGED) from None

    with open_stream(path) as stream:
        yield read


def _target(link: tarfile.TarInfo, entries: dict[str, tarfile.TarInfo]) -> tarfile.TarInfo:
    """Return the entry that a link stands for; or a link, if it leads out of the archive."""
    entry = link
    for _ in range(MOST_LINKS_IN_A_ROW):
        if entry.islnk() or entry.issym():
            start = posixpath.dirname(entry.name) if entry.issym() else ""
            entry = entries.get(posixpath.normpath(posixpath.join(start, entry.linkname)), entry)
    return entry


def _follow_links(
    path: str, members: list[Member], targets: dict[int, tarfile.TarInfo], hashed: bool
) -> None:
    """Give each link its target's bytes. Only hidden targets need the archive read again."""
    known = {member.position: member for member in members if not member.problem}
    with suppress(EOFError), open_stream(path) as stream:
        for at, target in sorted(targets.items(), key=lambda item: item[1].offset_data):
            if target.offset_data not in known:
                if hashed and target.isreg():
                    stream.seek(target.offset_data)
                known[target.offset_data] = _member("", target, stream, hashed)
            members[at] = known[target.offset_data]._replace(name=members[at].name, fields={})


def _entries(stream: Stream) -> Iterator[tarfile.TarInfo]:
    """Yield a tar's entries, going past bad headers and on into a tar that was appended.

    Raises at the end if a header was bad, or if the blocks that end a tar are missing.
    """
    faults: set[str] = set()  # names of errors; EOFHeaderError is the proper end of a tar

    class Header(tarfile.TarInfo):
        @classmethod
        def fromtarfile(cls, tar: tarfile.TarFile) -> Any:
            try:
                entry = super().fromtarfile(tar)
            except tarfile.HeaderError as fault:  # tarfile would take it for the end, in silence
                faults.add(type(fault).__name__)
                raise
            faults.discard("EOFHeaderError")
            return entry

    file: Any = stream
    with tarfile.open(fileobj=file, mode="r:", tarinfo=Header, ignore_zeros=True) as tar:
        yield from tar
    if "InvalidHeaderError" in faults:
        raise tarfile.HeaderError("some or all of it is not a tar file")
    if "EOFHeaderError" not in faults:
        raise EOFError


def _member(name: str, entry: tarfile.TarInfo, stream: Stream, hashed: bool) -> Member:
    """Return the member for an entry. To be hashed, its bytes must come next in `stream`."""
    stretch = 0 if stream.is_compressed else None  # a compressed tar is read from its start
    member = Member(name, entry.offset_data, entry.size, content="", fields={}, stretch=stretch)
    if not entry.isreg() or entry.issparse():
        return member._replace(problem="unreadable: it is not an ordinary file")
    if entry.size > LARGEST_MEMBER:
        return member._replace(problem=TOO_LARGE)
    if not hashed:
        return member
    data = stream.read(entry.size)
    if len(data) < entry.size:
        raise EOFError
    return member._replace(content=xxh3_64_hexdigest(data))
