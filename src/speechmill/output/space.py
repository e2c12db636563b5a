"""Says how much disk some work needs, and refuses what cannot fit."""

import os
from collections.abc import Iterable

from speechmill.runtime.errors import SpeechmillError

LEAST_SHARE = 0.75  # of an estimate, that will surely be written


def check_space(root: str, work: Iterable[tuple[list[str], float, int]]) -> str:
    """`work` has the paths that each step replaces, and the bytes and files that it writes."""
    size, files = 0.0, 0
    for paths, new_bytes, new_files in work:
        folders = [os.scandir(path) for path in paths if os.path.isdir(path)]
        replaced = [entry.stat().st_size for folder in folders for entry in folder]
        replaced += [os.path.getsize(path) for path in paths if os.path.isfile(path)]
        size += max(0, new_bytes - sum(replaced))
        files += max(0, new_files + len(paths) + 2 - len(replaced))
    disk = os.statvfs(root)
    free = disk.f_bavail * disk.f_frsize
    need = f"this run needs about {amount(size)} in {files:,} new files"
    # Some file systems keep no count of files, and report none free.
    if (short := LEAST_SHARE * size > free) or (disk.f_files and files > disk.f_favail):
        room = amount(free) if short else f"{disk.f_favail:,} files"
        raise SpeechmillError(
            f"{need}, but {root} has room for {room}; free some, choose another output, "
            "lower augment.copies or set augment.mode: online"
        )
    return f"{need}; {amount(free)} is free"


def amount(size: float) -> str:
    return f"{size / 1e9:.1f} GB" if size >= 1e9 else f"{size / 1e6:.0f} MB"
