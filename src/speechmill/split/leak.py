"""The leak meter: what a model that hears only the channel scores on the validation clips."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from speechmill.corpus.clips import Clip
from speechmill.prepare.traits import Timbres
from speechmill.split.sources import directions

MOST_TRIED, AT_ONCE = 2000, 8192  # validation clips; training clips
HIGH = 0.2  # of the way from chance to perfect
SURE = 2.5  # standard errors above chance


def measure_leak(clips: Sequence[Clip], timbres: Timbres) -> dict[str, Any]:
    """Each validation clip is given the label of the training clip with the nearest timbre."""
    train, val = ([clip for clip in clips if clip.split == part] for part in ("train", "val"))
    val = val[:: -(-len(val) // MOST_TRIED)]
    centre = timbres.of(train[:: -(-len(train) // AT_ONCE)]).mean(0)
    tried = directions(timbres.of(val), centre)
    best, nearest = np.full(len(val), -np.inf), np.zeros(len(val), int)
    for start in range(0, len(train), AT_ONCE):
        likeness = tried @ directions(timbres.of(train[start : start + AT_ONCE]), centre).T
        better = (top := likeness.max(1)) > best
        best[better], nearest[better] = top[better], start + likeness[better].argmax(1)
    right = sum(train[at].label == clip.label for at, clip in zip(nearest, val, strict=True))
    accuracy, chance = right / len(val), 1 / len({clip.label for clip in train})
    luck = SURE * (chance * (1 - chance) / len(val)) ** 0.5
    high = accuracy - chance > max(luck, HIGH * (1 - chance))
    return {"clips": len(val), "accuracy": accuracy, "chance": chance, "high": high}
