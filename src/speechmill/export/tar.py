"""Tar files whose bytes depend on their members alone."""

import io
import json
import tarfile
from collections.abc import Iterable
from pathlib import Path

from speechmill.runtime.files import sync


def write_tar(path: Path, members: Iterable[tuple[str, bytes]]) -> None:
    """Write a tar of the given names and bytes, and flush it to the disk."""
    with (
        path.open("wb") as file,
        tarfile.TarFile(fileobj=file, mode="w", copybufsize=1 << 22) as tar,
    ):
        for name, data in members:
            entry = tarfile.TarInfo(name)
            entry.size = len(data)
            tar.addfile(entry, io.BytesIO(data))
    sync(path)


def json_line(value: object) -> bytes:
    """Return a value as one line of JSON, with its newline."""
    return f"{json.dumps(value)}\n".encode()
