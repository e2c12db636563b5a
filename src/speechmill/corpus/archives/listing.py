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
    """Return the listing of each archive, and remember it in the folder `memory`.

    With no such folder, members are not hashed, and so cannot be decoded.
    """
    if not memory:
        _temporary_folder()  # before the threads, which would each make one
    with ThreadPoolExecutor(min(usable_cores(), MOST_AT_ONCE)) as pool:
        return list(pool.map(partial(_listing, memory=memory), paths))


def shelf_of(path: str, memory: Path | None) -> Path:
    """Return the folder that has copies of the lists in an archive."""
    top = memory / "sources" if memory else Path(_temporary_folder().name)
    return top / xxh3_64_hexdigest(os.fsencode(path))


@cache
def _temporary_folder() -> TemporaryDirectory[str]:
    """Return a folder that lasts as long as this process."""
    return TemporaryDirectory(prefix="speechmill-")


def _listing(path: str, memory: Path | None) -> Listing:
    """Return an archive's listing: the remembered one, unless the file or its shelf has changed."""
    try:
        if not os.path.isfile(path):
            return Listing([], {}, "unreadable: it is not an ordinary file")
        stamp = stamp_of(path)
        shelf = shelf_of(path, memory)
        if not memory:
            return _unhashed_listing(path, stamp, shelf)
        read = partial(_read, path, hashed=True, shelf=shelf)
        # It is remembered as JSON, which gives named tuples back as plain lists.
        members, others, *rest = remembered(memory, path, [VERSION, stamp], read)
        if not all((shelf / copy).exists() for copy in others.values() if copy):
            return read()
        return Listing(list(map(Member._make, members)), others, *rest)
    except OSError as error:
        return Listing([], {}, str(UnreadableAudio.because(error)))


@cache
def _unhashed_listing(path: str, stamp: str, shelf: Path) -> Listing:
    """List an archive without hashes. `stamp` renews the cached answer when the file changes."""
    return _read(path, hashed=False, shelf=shelf)


def _read(path: str, hashed: bool, shelf: Path) -> Listing:
    """List an archive afresh, and estimate its seconds per byte from its first members."""
    try:
        listing: Listing = format_of(path).list_members(path, hashed, shelf)
    except UnusableAudio as reason:
        return Listing([], {}, str(reason))
    probes = [member for member in listing.members if not member.problem][:PROBES]
    seconds_a_byte = pace(_paces(path, probes)) if probes else 0
    return listing._replace(seconds_a_byte=seconds_a_byte)


def _paces(path: str, members: list[Member]) -> list[float]:
    """Return the seconds of sound per byte that each member's header claims; 0 for no claim."""
    from speechmill.audio.container import header_seconds  # PyAV and NumPy are slow to import
    from speechmill.audio.given import InMemory

    paces = []
    with suppress(UnusableAudio), format_of(path).reader(path) as read:
        for member in members:
            data = read(member.position, member.size, member.content)
            seconds = header_seconds(InMemory(member.name, data)) or 0
            paces.append(seconds / max(1, len(data)))
    return paces
