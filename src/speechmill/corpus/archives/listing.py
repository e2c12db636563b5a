"""Lists archives, reading one again only when it has been touched."""

import os
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import cache, partial
from pathlib import Path
from tempfile import TemporaryDirectory

from xxhash import xxh3_64_hexdigest

from speechmill.corpus.archives import format_of
from speechmill.corpus.archives.members import Listing, Member
from speechmill.corpus.scan import PROBES, pace, remembered, stamp_of
from speechmill.runtime.errors import UnreadableAudio, UnusableAudio
from speechmill.runtime.machine import usable_cores

VERSION = 2  # of what a listing holds
MOST_AT_ONCE = 8


def list_archives(paths: Sequence[str], memory: Path | None) -> list[Listing]:
    """With no folder to remember them in, members are not hashed, and so cannot be decoded."""
    if not memory:
        _passing_folder()  # before the threads, which would each make one
    with ThreadPoolExecutor(min(usable_cores(), MOST_AT_ONCE)) as pool:
        return list(pool.map(partial(_listing, memory=memory), paths))


def shelf_of(path: str, memory: Path | None) -> Path:
    """Return the folder that has copies of the lists in an archive."""
    top = memory / "sources" if memory else Path(_passing_folder().name)
    return top / xxh3_64_hexdigest(os.fsencode(path))


@cache
def _passing_folder() -> TemporaryDirectory[str]:
    """Return a folder that lasts as long as this process."""
    return TemporaryDirectory(prefix="speechmill-")


def _listing(path: str, memory: Path | None) -> Listing:
    try:
        if not os.path.isfile(path):
            return Listing([], {}, "unreadable: it is not an ordinary file")
        stamp, shelf = stamp_of(path), shelf_of(path, memory)
        if not memory:
            return _glance(path, stamp, shelf)
        read = partial(_read, path, True, shelf)
        members, others, *rest = remembered(memory, path, [VERSION, stamp], read)
        if not all((shelf / copy).exists() for copy in others.values() if copy):
            return read()
        return Listing(list(map(Member._make, members)), others, *rest)
    except OSError as error:
        return Listing([], {}, str(UnreadableAudio.because(error)))


@cache
def _glance(path: str, stamp: str, shelf: Path) -> Listing:
    return _read(path, False, shelf)


def _read(path: str, hashed: bool, shelf: Path) -> Listing:
    try:
        listing: Listing = format_of(path).list_members(path, hashed, shelf)
    except UnusableAudio as reason:
        return Listing([], {}, str(reason))
    first = [member for member in listing.members if not member.problem][:PROBES]
    return listing._replace(seconds_a_byte=pace(_paces(path, first)) if first else 0)


def _paces(path: str, members: list[Member]) -> list[float]:
    from speechmill.audio.container import header_seconds  # PyAV and NumPy are slow to import
    from speechmill.audio.given import InMemory

    paces = []
    with suppress(UnusableAudio), format_of(path).reader(path) as read:
        for member in members:
            data = read(member.position, member.size, member.content)
            paces.append((header_seconds(InMemory(member.name, data)) or 0) / max(1, len(data)))
    return paces
