"""Zip files. Their directory has a checksum for each member, so listing one reads no audio."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from zipfile import ZIP_DEFLATED, ZIP_STORED, BadZipFile, ZipFile, ZipInfo

from xxhash import xxh3_64_hexdigest

from speechmill.corpus.archives.members import (
    LARGEST_MEMBER,
    TOO_LARGE,
    Listing,
    Member,
    Read,
    refuse_bomb,
)
from speechmill.corpus.archives.samples import Sidecar, joined, may_describe, member_name, sidecar
from speechmill.corpus.archives.streams import CORRUPT
from speechmill.corpus.scan import CHANGED
from speechmill.corpus.suffixes import is_audio
from speechmill.errors import UnreadableAudio, UnusableAudio

FAULTS = (BadZipFile, EOFError, NotImplementedError, ValueError, *CORRUPT)
ENCRYPTED = 1


def open_zip(path: str | os.PathLike[str]) -> ZipFile:
    try:
        archive = ZipFile(path)
    except FAULTS:
        raise UnusableAudio("damaged: it is cut short, or not a zip file") from None
    refuse_bomb(sum(entry.file_size for entry in archive.infolist()), os.path.getsize(path))
    return archive


def list_members(path: str, hashed: bool) -> Listing:
    members, sidecars = [], []
    with open_zip(path) as archive:
        for number, entry in enumerate(archive.infolist()):
            if entry.is_dir() or not (name := member_name(entry.filename)):
                continue
            size, problem = entry.file_size, _problem(entry)
            if is_audio(name):
                members.append(Member(name, number, size, _content(entry), {}, problem=problem))
            elif problem or not may_describe(name, size):
                sidecars.append(Sidecar(name, {}))
            else:
                try:
                    sidecars.append(sidecar(name, _unpacked(archive, entry)))
                except UnusableAudio:
                    sidecars.append(Sidecar(name, None))
    return joined(members, sidecars, "")


@contextmanager
def reader(path: str) -> Iterator[Read]:
    def read(position: int, size: int, content: str) -> bytes:
        if position >= len(entries) or _content(entries[position]) != content:
            raise UnreadableAudio(CHANGED)
        return _unpacked(archive, entries[position])

    with open_zip(path) as archive:
        entries = archive.infolist()
        yield read


def _content(entry: ZipInfo) -> str:
    """With the name, because in a large corpus many different files would share 32 bits."""
    return xxh3_64_hexdigest(ascii((entry.CRC, entry.file_size, entry.filename)).encode())


def _problem(entry: ZipInfo) -> str:
    if entry.flag_bits & ENCRYPTED:
        return "unreadable: it is encrypted"
    if entry.compress_type not in (ZIP_STORED, ZIP_DEFLATED):  # the others inflate without bound
        return "unreadable: it is neither stored nor deflated, so unpack it"
    return TOO_LARGE * (entry.file_size > LARGEST_MEMBER)


def _unpacked(archive: ZipFile, entry: ZipInfo) -> bytes:
    try:
        with archive.open(entry) as file:
            return file.read(entry.file_size + 1)
    except FAULTS as error:
        raise UnusableAudio(f"damaged: {error}") from None
