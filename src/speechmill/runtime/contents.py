"""The list that a folder keeps of what speechmill wrote in it. Anything else is the user's."""

import json
import os
from collections.abc import Iterator
from pathlib import Path

from speechmill.runtime.errors import DamagedFile
from speechmill.runtime.files import read_json, sync

CONTENTS = ".contents.json"
CHECKSUMS = ".checksums.json"  # of WAVs; a PNG has checksums of its own
OUT_OF_DATE = "out_of_date.txt"  # at the top of an output: what other settings or data made
LEFT_BY_TOOLS = {CONTENTS, ".snakemake_timestamp", "lock.mdb", ".DS_Store", "Thumbs.db"}


def stats_in(folder: Path) -> dict[str, os.stat_result]:
    """Return the status of every file below a folder, by its path from that folder."""
    opened = os.open(folder, os.O_RDONLY)  # so that the path is not resolved again for each file
    try:
        return {name: os.lstat(name, dir_fd=opened) for name in _names_in(folder)}
    finally:
        os.close(opened)


def _names_in(folder: Path) -> Iterator[str]:
    """Yield the path from a folder of every file below it, less those that tools leave."""
    with os.scandir(folder) as entries:
        for entry in entries:
            if entry.is_dir(follow_symlinks=False):
                yield from (f"{entry.name}/{name}" for name in _names_in(folder / entry.name))
            elif entry.name not in LEFT_BY_TOOLS:
                yield entry.name


def write_contents(folder: Path) -> None:
    """List a folder's files and their sizes in the folder itself, as speechmill's work."""
    sizes = {name: status.st_size for name, status in stats_in(folder).items()}
    (folder / CONTENTS).write_text(json.dumps(sizes, sort_keys=True))
    sync(folder / CONTENTS)


def is_whole(folder: Path, *, untouched_since: float) -> bool:
    """Tell whether each listed file is there, with its size, and unwritten since the given time."""
    found = stats_in(folder)
    sizes = read_contents(folder) or {}
    for name, size in sizes.items():
        status = found.get(name)
        if not (status and status.st_size == size and status.st_mtime <= untouched_since):
            return False
    return True


def read_contents(folder: Path) -> dict[str, int] | None:
    """Return each listed file's size, or None for a folder that speechmill did not make."""
    return read_json(folder / CONTENTS) if (folder / CONTENTS).exists() else None


def foreign_file(folder: Path) -> Path | None:
    """Return a file in the folder that speechmill did not put there, or None if there is none."""
    others = set(_names_in(folder))
    try:
        others -= set(read_contents(folder) or ())
    except DamagedFile:  # the folder is ours, and only the kinds of file can tell the rest
        others = {name for name in others if not name.endswith((".wav", ".png", ".mdb", ".json"))}
    return folder / min(others) if others else None
