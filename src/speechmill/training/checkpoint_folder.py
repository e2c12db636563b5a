"""A model's checkpoints: one for each of the last few combinations of settings and data."""

import re
from contextlib import suppress
from pathlib import Path

KEPT = 5  # so that a setting changed by mistake costs no finished training


def checkpoint_path(folder: Path, key: str) -> Path:
    return folder / key / "latest.pt"


def prune(folder: Path, keep: int = KEPT) -> None:
    """Remove all but the most recently written checkpoints, and nothing else in the folder."""
    ours = [p for p in folder.glob("*/latest.pt") if re.fullmatch("[0-9a-f]{16}", p.parent.name)]
    for number, path in enumerate(sorted(ours, key=lambda path: -path.stat().st_mtime_ns)):
        for draft in path.parent.glob(".*.draft"):  # left by a kill
            draft.unlink()
        if number >= keep:
            path.unlink()
            with suppress(OSError):
                path.parent.rmdir()
