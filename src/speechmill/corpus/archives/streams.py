"""Reads a file that may be compressed, and stops at one that grows beyond reason."""

import bz2
import lzma
import os
import zlib
from collections.abc import Callable, Iterator
from compression import zstd
from contextlib import contextmanager
from gzip import BadGzipFile
from typing import Any, BinaryIO

from isal import igzip, isal_zlib

from speechmill.corpus.archives.members import refuse_bomb

OPENERS: dict[bytes, Callable[[BinaryIO], Any]] = {  # by a file's first three bytes
    b"\x1f\x8b\x08": lambda file: igzip.IGzipFile(fileobj=file),
    b"BZh": bz2.BZ2File,
    b"\xfd7z": lzma.LZMAFile,
    b"\x28\xb5\x2f": zstd.ZstdFile,
    b"\x50\x2a\x4d": zstd.ZstdFile,  # pzstd starts with a frame to skip
}
CORRUPT: tuple[Any, ...] = (
    BadGzipFile,
    isal_zlib.error,
    lzma.LZMAError,
    zlib.error,
    zstd.ZstdError,
)


class Stream:
    """The unpacked bytes of a file. One that is cut short raises `EOFError`, or just ends."""

    def __init__(self, file: BinaryIO) -> None:
        opener = OPENERS.get(file.read(3))
        file.seek(0)
        self.is_compressed = bool(opener)
        self._packed = file
        self._size = os.fstat(file.fileno()).st_size
        self._unpacked: BinaryIO = opener(file) if opener else file

    def tell(self) -> int:
        return self._unpacked.tell()

    def seek(self, position: int) -> int:
        self._allow(position - self.tell())
        return self._unpacked.seek(position)

    def read(self, count: int) -> bytes:
        self._allow(count)
        return self._unpacked.read(count if self.is_compressed else min(count, self._size))

    def _allow(self, count: int) -> None:
        """Raise `Bomb` if unpacking `count` more bytes would grow the file beyond reason."""
        if self.is_compressed:
            refuse_bomb(self.tell() + count, min(self._size, self._packed.tell() + count))


@contextmanager
def open_stream(path: str | os.PathLike[str]) -> Iterator[Stream]:
    """Open a file, compressed or not, and yield a stream of its unpacked bytes."""
    with open(path, "rb") as file:
        yield Stream(file)
