"""The list that a folder keeps of what speechmill wrote in it. Anything else is the user's."""

import json
import os
from pathlib import Path

from speechmill.files import read_json, sync

CONTENTS = ".contents.json"
OUT_OF_DATE = "out_of_date.txt"  # at the top of an output: what other settings or data made
LEFT_BY_TOOLS = {CONTENTS, ".snakemake_timestamp", "lock.mdb", ".DS_Store", "Thumbs.db"}


def sizes_in(folder: Path) -> dict[str, int]:
    with os.scandir(folder) as entries:
        files = (entry for entry in entries if entry.name not in LEFT_BY_TOOLS)
        return {entry.name: entry.stat(follow_symlinks=False).st_size for entry in files}


def write_contents(folder: Path) -> None:
    (folder / CONTENTS).write_text(json.dumps(sizes_in(folder), sort_keys=True))
    sync(folder / CONTENTS)


def read_contents(folder: Path) -> dict[str, int] | None:
    """Each file's size, or None for a folder that speechmill did not make."""
    return read_json(folder / CONTENTS) if (folder / CONTENTS).exists() else None


def foreign_file(folder: Path) -> Path | None:
    """Something in the folder that speechmill did not put there."""
    others = set(os.listdir(folder)) - LEFT_BY_TOOLS - set(read_contents(folder) or ())
    return folder / min(others) if others else None
