"""A model's checkpoints: one for each of the last few combinations of settings and data."""

import re
from contextlib import suppress
from pathlib import Path

AFRESH = ".afresh"  # an empty file that tells the next training to start again
KEPT = 5  # checkpoints, so that a setting changed by mistake costs no finished training


def train_afresh(folder: Path) -> None:
    """Have the next training ignore its checkpoint. Those of other settings stay."""
    if folder.exists():
        (folder / AFRESH).touch()


def checkpoint_path(folder: Path, key: str) -> Path:
    """Return where the training with this key saves its checkpoint.

    After `train_afresh`, this first removes the checkpoint that is there.
    """
    path = folder / key / "latest.pt"
    if (folder / AFRESH).exists():
        path.unlink(missing_ok=True)
        (folder / AFRESH).unlink(missing_ok=True)
    return path


def prune(folder: Path) -> None:
    """Remove all but the most recently written checkpoints, and nothing else in the folder."""
    found = folder.glob("*/latest.pt")
    checkpoints = [path for path in found if re.fullmatch("[0-9a-f]{16}", path.parent.name)]
    newest_first = sorted(checkpoints, key=lambda path: -path.stat().st_mtime_ns)
    for number, path in enumerate(newest_first):
        for draft in path.parent.glob(".*.draft"):  # left by a kill
            draft.unlink()
        if number >= KEPT:
            path.unlink()
            with suppress(OSError):  # the folder stays if it holds anything else
                path.parent.rmdir()
