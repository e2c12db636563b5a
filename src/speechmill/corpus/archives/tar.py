"""Tar files, compressed or not."""

import tarfile
from collections.abc import Iterator
from contextlib import contextmanager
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
from speechmill.corpus.archives.samples import Sidecar, joined, may_describe, member_name, sidecar
from speechmill.corpus.archives.streams import CORRUPT, Stream, open_stream
from speechmill.corpus.scan import CHANGED
from speechmill.corpus.suffixes import is_audio
from speechmill.errors import UnreadableAudio

CUT_SHORT = "damaged: it is cut short"


def list_members(path: str, hashed: bool) -> Listing:
    members: list[Member] = []
    sidecars: list[Sidecar] = []
    problem = ""
    try:
        with open_stream(path) as stream:
            for entry in _entries(stream):
                if entry.isdir() or not (name := member_name(entry.name)):
                    continue
                if is_audio(name):
                    members.append(_member(name, entry, stream, hashed))
                elif entry.isreg() and may_describe(name, entry.size):
                    sidecars.append(sidecar(name, stream.read(entry.size)))
                else:
                    sidecars.append(Sidecar(name, {}))
    except CORRUPT as error:  # its checksum comes last, so no earlier member can be trusted
        return Listing([], [], f"damaged: {error}")
    except (EOFError, tarfile.TarError, ValueError) as error:
        problem = f"damaged: {error}" if isinstance(error, tarfile.HeaderError) else CUT_SHORT
    return joined(members, sidecars, problem)


@contextmanager
def reader(path: str) -> Iterator[Read]:
    def read(position: int, size: int, content: str) -> bytes:
        try:
            stream.seek(position)
            return verified(stream.read(size), content)
        except (EOFError, *CORRUPT):
            raise UnreadableAudio(CHANGED) from None

    with open_stream(path) as stream:
        yield read


def _entries(stream: Stream) -> Iterator[tarfile.TarInfo]:
    """Past bad headers, and on into a tar that was appended. Raises at the end if any was bad."""
    faults: set[str] = set()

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
    member = Member(
        name, entry.offset_data, entry.size, "", {}, 0 if stream.is_compressed else None
    )
    if not entry.isreg() or entry.issparse():
        return member._replace(problem="unreadable: it is not an ordinary file")
    if entry.size > LARGEST_MEMBER:
        return member._replace(problem=TOO_LARGE)
    if not hashed:
        return member
    if len(data := stream.read(entry.size)) < entry.size:
        raise EOFError
    return member._replace(content=xxh3_64_hexdigest(data))
