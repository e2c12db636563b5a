"""Tar files whose bytes depend on their members alone."""

import io
import json
import tarfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from speechmill.runtime.files import sync


@contextmanager
def open_tar(path: Path) -> Iterator[tarfile.TarFile]:
    """Give a new tar to add members to, and flush it to the disk afterwards."""
    with (
        path.open("wb") as file,
        tarfile.TarFile(fileobj=file, mode="w", copybufsize=1 << 22) as tar,
    ):
        yield tar
    sync(path)


def add_member(tar: tarfile.TarFile, name: str, data: bytes) -> None:
    """Add a file to a tar, with no time and no owner."""
    entry = tarfile.TarInfo(name)
    entry.size = len(data)
    tar.addfile(entry, io.BytesIO(data))


def json_line(value: object) -> bytes:
    """Return a value as one line of JSON, with its newline."""
    return f"{json.dumps(value)}\n".encode()
