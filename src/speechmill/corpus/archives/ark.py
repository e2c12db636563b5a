"""Kaldi's archives of audio, as Kaldi and ESPnet write them: a key, a space, and a file."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

from xxhash import xxh3_64_hexdigest

from speechmill.corpus.archives.members import (
    LARGEST_MEMBER,
    TOO_LARGE,
    Listing,
    Member,
    Read,
    verified,
)

LONGEST_KEY = 1024  # bytes
OFFSET = "offset"  # a member's field: the place that wav.scp gives for it


def list_members(path: str, hashed: bool, shelf: Path) -> Listing:
    """List the audio files in an ark, up to the first entry that is damaged or is not audio."""
    members: list[Member] = []
    end = os.path.getsize(path)
    with open(path, "rb") as file:
        while (start := file.tell()) < end:
            key = file.read(LONGEST_KEY).partition(b" ")[0]
            offset = file.seek(start + len(key) + 1)
            size = _seek_audio(file)
            if size is None:
                return Listing(members, {}, "damaged: it holds something other than audio files")
            position = file.tell()
            if position + size > end:
                return Listing(members, {}, "damaged: it is cut short")
            problem = TOO_LARGE if size > LARGEST_MEMBER else ""
            content = xxh3_64_hexdigest(file.read(size)) if hashed and not problem else ""
            name = key.decode(errors="replace").strip().replace("/", "_")
            members.append(Member(name, position, size, content, {OFFSET: offset}, None, problem))
            file.seek(position + size)
    return Listing(members, {})


@contextmanager
def reader(path: str) -> Iterator[Read]:
    """Open an ark, and yield a function that reads a member's bytes."""

    def read(position: int, size: int, content: str) -> bytes:
        file.seek(position)
        return verified(file.read(size), content)

    with open(path, "rb") as file:
        yield read


def _seek_audio(file: BinaryIO) -> int | None:
    """Move to the first byte of the next audio file and return its size; None if it is not one."""
    start = file.tell()
    head = file.read(16)
    if head.startswith(b"RIFF"):
        file.seek(start)
        return 8 + int.from_bytes(head[4:8], "little")
    if head.startswith(b"AUDIO") and len(head) > 5:  # kaldiio's form for FLAC and the like
        width = head[5]  # in bytes, of the size that follows
        file.seek(start + 6 + width)
        return int.from_bytes(head[6 : 6 + width], "little")
    return None
