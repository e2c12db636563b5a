"""Zip files. Their directory has a checksum for each member, so listing one reads no audio."""

import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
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
from speechmill.corpus.archives.samples import Others, member_name
from speechmill.corpus.archives.streams import CORRUPT
from speechmill.corpus.scan import CHANGED
from speechmill.corpus.suffixes import is_audio
from speechmill.runtime.errors import UnreadableAudio, UnusableAudio

FAULTS = (BadZipFile, EOFError, NotImplementedError, ValueError, *CORRUPT)
ENCRYPTED, UTF_8 = 1, 1 << 11  # flags of an entry


def open_zip(path: str | os.PathLike[str]) -> ZipFile:
    """Open a zip file. Raises `UnusableAudio` if it is damaged or is a decompression bomb."""
    try:
        archive = ZipFile(path)
    except FAULTS:
        raise UnusableAudio("damaged: it is cut short, or not a zip file") from None
    refuse_bomb(sum(entry.file_size for entry in archive.infolist()), os.path.getsize(path))
    return archive


def list_members(path: str, hashed: bool, shelf: Path) -> Listing:
    """List the recordings in a zip. They always have hashes, since those cost no reading."""
    members = []
    others = Others(shelf)
    with open_zip(path) as archive:
        for number, entry in enumerate(archive.infolist()):
            name = member_name(_name(entry))
            if entry.is_dir() or not name:
                continue
            size = entry.file_size
            problem = _problem(entry)
            if is_audio(name):
                members.append(Member(name, number, size, _content(entry), {}, problem=problem))
            elif problem:
                others.pass_over(name)
            else:
                try:
                    with archive.open(entry) as file:
                        others.add(name, size, file.read)
                except FAULTS:
                    others.add_damaged(name)
    return others.joined(members, problem="")


@contextmanager
def reader(path: str) -> Iterator[Read]:
    """Open a zip, and yield a function that reads a member's bytes."""

    def read(position: int, size: int, content: str) -> bytes:
        if position >= len(entries) or _content(entries[position]) != content:
            raise UnreadableAudio(CHANGED)
        return _unpacked(archive, entries[position])

    with open_zip(path) as archive:
        entries = archive.infolist()
        yield read


def _name(entry: ZipInfo) -> str:
    """Return an entry's name, read as UTF-8 where it can be.

    macOS and Info-ZIP write UTF-8 without the flag that says so, which Python reads as CP437.
    """
    if not entry.flag_bits & UTF_8:
        with suppress(UnicodeError):
            return entry.filename.encode("cp437").decode("utf-8")
    return entry.filename


def _content(entry: ZipInfo) -> str:
    """Return a hash of an entry's checksum, size and name.

    The name counts because in a large corpus many different files would share a 32-bit checksum.
    """
    return xxh3_64_hexdigest(ascii((entry.CRC, entry.file_size, entry.filename)).encode())


def _problem(entry: ZipInfo) -> str:
    """Return why an entry cannot be read, or "" if it can."""
    if entry.flag_bits & ENCRYPTED:
        return "unreadable: it is encrypted"
    if entry.compress_type not in (ZIP_STORED, ZIP_DEFLATED):  # the others inflate without bound
        return "unreadable: it is neither stored nor deflated, so unpack it"
    return TOO_LARGE if entry.file_size > LARGEST_MEMBER else ""


def _unpacked(archive: ZipFile, entry: ZipInfo) -> bytes:
    try:
        with archive.open(entry) as file:
            return file.read(entry.file_size + 1)
    except FAULTS as error:
        raise UnusableAudio(f"damaged: {error}") from None
