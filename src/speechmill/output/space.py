"""Says how much disk some work needs, and refuses what cannot fit."""

import os
from collections.abc import Iterable

from speechmill.runtime.errors import SpeechmillError

LEAST_SHARE = 0.75  # of an estimate, that will surely be written


def check_space(root: str, work: Iterable[tuple[list[str], float, int]]) -> str:
    """Return a line on the disk that the work needs, or stop if it cannot fit in `root`.

    `work` has the paths that each step replaces, and the bytes and files that it writes.
    """
    size = 0.0
    files = 0
    for paths, new_bytes, new_files in work:
        replaced = _sizes_of_files(paths)
        size += max(0, new_bytes - sum(replaced))
        files += max(0, new_files + len(paths) + 2 - len(replaced))
    disk = os.statvfs(root)
    free = disk.f_bavail * disk.f_frsize
    need = f"this run needs about {amount(size)} in {files:,} new files"
    too_large = LEAST_SHARE * size > free
    # Some file systems keep no count of files, and report none free.
    too_many = disk.f_files > 0 and files > disk.f_favail
    if too_large or too_many:
        room = amount(free) if too_large else f"{disk.f_favail:,} files"
        raise SpeechmillError(
            f"{need}, but {root} has room for {room}; free some, choose another output, "
            "lower augment.copies or set augment.mode: online"
        )
    return f"{need}; {amount(free)} is free"


def amount(size: float) -> str:
    """Return a number of bytes as text, such as "1.5 GB" or "20 MB"."""
    return f"{size / 1e9:.1f} GB" if size >= 1e9 else f"{size / 1e6:.0f} MB"


def _sizes_of_files(paths: list[str]) -> list[int]:
    """Return the size of each path that is a file, and of each entry in those that are folders."""
    sizes = []
    for path in paths:
        if os.path.isdir(path):
            sizes += [entry.stat().st_size for entry in os.scandir(path)]
        elif os.path.isfile(path):
            sizes.append(os.path.getsize(path))
    return sizes
