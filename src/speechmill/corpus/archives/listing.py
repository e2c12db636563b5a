"""Lists archives, reading one again only when it has been touched."""

import os
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import cache, partial
from pathlib import Path

from speechmill.corpus.archives import format_of
from speechmill.corpus.archives.members import Listing, Member
from speechmill.corpus.scan import PROBES, pace, remembered, stamp_of
from speechmill.errors import UnreadableAudio, UnusableAudio
from speechmill.machine import usable_cores

VERSION = 1  # of what a listing holds
MOST_AT_ONCE = 8


def list_archives(paths: Sequence[str], memory: Path | None) -> list[Listing]:
    """With no folder to remember them in, members are not hashed, and so cannot be decoded."""
    with ThreadPoolExecutor(min(usable_cores(), MOST_AT_ONCE)) as pool:
        return list(pool.map(partial(_listing, memory=memory), paths))


def _listing(path: str, memory: Path | None) -> Listing:
    try:
        if not os.path.isfile(path):
            return Listing([], [], "unreadable: it is not an ordinary file")
        stamp = stamp_of(path)
        if not memory:
            return _glance(path, stamp)
        members, *rest = remembered(memory, path, [VERSION, stamp], lambda: _read(path, True))
        return Listing(list(map(Member._make, members)), *rest)
    except OSError as error:
        return Listing([], [], str(UnreadableAudio.because(error)))


@cache
def _glance(path: str, stamp: str) -> Listing:
    return _read(path, False)


def _read(path: str, hashed: bool) -> Listing:
    try:
        listing: Listing = format_of(path).list_members(path, hashed)
    except UnusableAudio as reason:
        return Listing([], [], str(reason))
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
