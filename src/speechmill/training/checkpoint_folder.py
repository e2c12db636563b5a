"""A model's checkpoints: one for each of the last few combinations of settings and data."""

import re
from contextlib import suppress
from pathlib import Path

AFRESH = ".afresh"
KEPT = 5  # so that a setting changed by mistake costs no finished training


def train_afresh(folder: Path) -> None:
    """Have the next training ignore its checkpoint. Those of other settings stay."""
    if folder.exists():
        (folder / AFRESH).touch()


def checkpoint_path(folder: Path, key: str) -> Path:
    """Where the training with this key saves. After `train_afresh`, nothing is there."""
    path = folder / key / "latest.pt"
    if (folder / AFRESH).exists():
        path.unlink(missing_ok=True)
        (folder / AFRESH).unlink(missing_ok=True)
    return path


def prune(folder: Path) -> None:
    """Remove all but the most recently written checkpoints, and nothing else in the folder."""
    ours = [p for p in folder.glob("*/latest.pt") if re.fullmatch("[0-9a-f]{16}", p.parent.name)]
    for number, path in enumerate(sorted(ours, key=lambda path: -path.stat().st_mtime_ns)):
        for draft in path.parent.glob(".*.draft"):  # left by a kill
            draft.unlink()
        if number >= KEPT:
            path.unlink()
            with suppress(OSError):
                path.parent.rmdir()
