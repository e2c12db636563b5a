"""Stops a run in which damaged archives have cost too much of the corpus.

Such an archive is one row of `rejected.csv`, but it stands for many recordings.
"""

import math
from collections import Counter
from statistics import median

from speechmill.corpus.folder import Folder
from speechmill.corpus.manifest import Manifest
from speechmill.corpus.questions import ask
from speechmill.runtime.errors import first_few


def check_lost_share(manifest: Manifest, *, limit: float) -> None:
    """Raise a question if damaged archives have lost more than the share `limit` of the inputs."""
    losses = {
        f"{folder.root / archive} ({problem})": count
        for folder in manifest.roots.values()
        for archive, problem, count in _losses_in(folder)
    }
    lost = sum(losses.values())
    expected = lost + sum(len(folder.audio) for folder in manifest.roots.values())
    if lost > limit * expected:
        raise ask(
            f"about {lost} of {expected} recordings are lost in {first_few(losses, 3)}, more than "
            f"max_rejected: {limit}; download that again, or remove it, or go on without them",
            {"max_rejected": math.ceil(100 * lost / expected) / 100},
        )


def _losses_in(folder: Folder) -> list[tuple[str, str, int]]:
    """Return each damaged archive, its problem, and an estimate of the recordings that it lost.

    It should have given as many as a whole one usually does. If it has, or none is whole, nothing
    shows where it should have ended, and half of it is taken to be lost.
    """
    given = Counter(packed.archive for packed in folder.packed.values())
    whole = [count for archive, count in given.items() if archive not in folder.damaged]
    usual = round(median(whole)) if whole else 0
    losses = []
    for archive, problem in folder.damaged.items():
        shortfall = usual - given[archive]
        lost = shortfall if shortfall > 0 else given[archive]
        losses.append((archive, problem, lost))
    return losses
