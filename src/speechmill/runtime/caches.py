"""Gives Snakemake and the libraries a place for their caches, where the home folder cannot be."""

import os
from pathlib import Path
from tempfile import TemporaryFile

IN_WORKING_FOLDER = ".snakemake/cache"


def usual_cache() -> Path:
    return Path(os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache"))


def can_write_in(folder: Path) -> bool:
    try:
        folder.mkdir(parents=True, exist_ok=True)
        TemporaryFile(dir=folder).close()
    except OSError:
        return False
    return True


def cache_in_working_folder() -> None:
    """For this process, and those that it starts. Downloaded models stay where they can be used."""
    downloads = usual_cache() / "huggingface"
    if can_write_in(downloads):
        os.environ.setdefault("HF_HOME", str(downloads))
    cache = os.path.abspath(IN_WORKING_FOLDER)
    os.environ["XDG_CACHE_HOME"] = cache
    os.environ.setdefault("MPLCONFIGDIR", f"{cache}/matplotlib")
