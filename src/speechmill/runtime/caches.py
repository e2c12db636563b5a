"""Gives Snakemake and the libraries a place for their caches, where the home folder won't do."""

import os
from pathlib import Path
from tempfile import TemporaryFile

IN_WORKING_FOLDER = ".snakemake/cache"


def usual_cache() -> Path:
    """Return the folder where programs keep this user's caches."""
    return Path(os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache"))


def can_write_in(folder: Path) -> bool:
    """Tell whether a file can be made in a folder, which is created if it is missing."""
    try:
        folder.mkdir(parents=True, exist_ok=True)
        TemporaryFile(dir=folder).close()
    except OSError:
        return False
    return True


def cache_in_working_folder() -> None:
    """Make this process, and those that it starts, keep their caches in the working folder.

    Downloaded models stay in their usual place, if that can be written to.
    """
    downloads = usual_cache() / "huggingface"
    if can_write_in(downloads):
        os.environ.setdefault("HF_HOME", str(downloads))
    cache = os.path.abspath(IN_WORKING_FOLDER)
    os.environ["XDG_CACHE_HOME"] = cache
    os.environ.setdefault("MPLCONFIGDIR", f"{cache}/matplotlib")
