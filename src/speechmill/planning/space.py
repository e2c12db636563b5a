"""Says how much disk a run needs, and refuses one that cannot fit."""

import os
from collections.abc import Sequence
from typing import NamedTuple

from speechmill.errors import SpeechmillError
from speechmill.layout import Layout


class Output(NamedTuple):
    """What one job is expected to write."""

    paths: Sequence[str]
    megabytes: int
    files: int


def check(layout: Layout, outputs: Sequence[Output]) -> str:
    size = files = 0
    for output in outputs:
        replaced = [size for path in output.paths for size in _sizes(path)]
        size += max(0, output.megabytes * 10**6 - sum(replaced))
        files += max(0, max(output.files, len(output.paths)) - len(replaced))
    disk = os.statvfs(layout.root)
    free = disk.f_bavail * disk.f_frsize
    need = f"this run needs about {_amount(size)} in {files:,} new files"
    # Some file systems keep no count of files, and report none free.
    if size > free or (disk.f_files and files > disk.f_favail):
        room = _amount(free) if size > free else f"{disk.f_favail:,} files"
        raise SpeechmillError(
            f"{need}, but {layout.root} has room for {room}; free some, choose another output, "
            "lower augment.copies or set augment.mode: online"
        )
    return f"speechmill: {need}; {_amount(free)} is free"


def _sizes(path: str) -> list[int]:
    if os.path.isdir(path):
        return [entry.stat().st_size for entry in os.scandir(path)]
    return [os.path.getsize(path)] if os.path.exists(path) else []


def _amount(size: float) -> str:
    return f"{size / 1e9:.1f} GB" if size >= 1e9 else f"{size / 1e6:.0f} MB"
