"""Marks a WAV as speechmill's own, in a standard INFO tag that players pass over.

The mark holds a hash of the samples, so a file that was edited since is the user's.
"""

import os
import struct
from pathlib import Path

from xxhash import xxh3_64

TAG_BYTES = 48
RIFF_HEADER = 8  # bytes: "RIFF", and the length of the rest


def sign(path: Path) -> None:
    """Append the mark to a WAV, and correct the length in its header."""
    tag = _tag(path, path.stat().st_size)
    with path.open("r+b") as file:
        size = file.seek(0, os.SEEK_END) + file.write(tag)
        file.seek(4)
        file.write(struct.pack("<I", size - RIFF_HEADER))


def is_signed(path: Path) -> bool:
    """Tell whether a file was marked by `sign`, and has not been edited since."""
    if not path.is_file():
        return False
    tag_start = path.stat().st_size - TAG_BYTES
    if tag_start < RIFF_HEADER:
        return False
    with path.open("rb") as file:
        file.seek(tag_start)
        tag = file.read()
    return b"speechmill" in tag and tag == _tag(path, tag_start)


def _tag(path: Path, end: int) -> bytes:
    """Return a LIST chunk that holds a hash of the file, from its RIFF header up to byte `end`."""
    digest = xxh3_64()
    with path.open("rb") as file:
        file.seek(RIFF_HEADER)
        while block := file.read(min(1 << 20, end - file.tell())):
            digest.update(block)
    software = f"speechmill {digest.hexdigest()}\0".encode()
    header = struct.pack("<4sI8sI", b"LIST", 12 + len(software), b"INFOISFT", len(software))
    return header + software
