"""The leak meter: whether held-out voices also train, and whether the channel gives the class."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from speechmill.corpus.clips import SCORED_PARTS, Clip
from speechmill.prepare.traits import Timbres
from speechmill.split.recurrence import evenly, nearest, recurrence
from speechmill.split.sources import directions

MOST_TRIED = 2000  # validation clips
# The channel gives the class away if its accuracy passes both of these.
HIGH = 0.2  # of the way from chance to perfect
SURE = 2.5  # standard errors above chance


def measure_voices(clips: Sequence[Clip], timbres: Timbres) -> dict[str, dict[str, Any]]:
    """Measure how many clips of each held-out side sound like a voice in training."""
    train = [clip for clip in clips if clip.split == "train"]
    readings = {}
    for side in SCORED_PARTS:
        reading = recurrence([clip for clip in clips if clip.split == side], train, timbres)
        if reading.clips:
            readings[side] = reading._asdict()
    return readings


def measure_channel(clips: Sequence[Clip], timbres: Timbres) -> dict[str, Any] | None:
    """Score a model that gives each validation clip the label of the nearest training timbre.

    Timbre is the long-term spectrum, so a high score means that the voice, the room or the
    microphone gives the class away. Return None if there are no validation clips.
    """
    train = [clip for clip in clips if clip.split == "train"]
    val = evenly([clip for clip in clips if clip.split == "val"], MOST_TRIED)
    if not val:
        return None
    sounds = timbres.of(train)
    centre = sounds.mean(0)
    neighbours = nearest(directions(timbres.of(val), centre), directions(sounds, centre))
    guesses = np.array([train[at].label for at in neighbours])
    truth = np.array([clip.label for clip in val])
    # The mean over classes, since always guessing the largest would beat chance otherwise.
    classes, sizes = np.unique(truth, return_counts=True)
    accuracy = float(np.mean([(guesses[truth == label] == label).mean() for label in classes]))
    chance = 1 / len(classes)
    error = float((chance * (1 - chance) / sizes).sum() ** 0.5 / len(classes))
    high = accuracy - chance > max(SURE * error, HIGH * (1 - chance))
    return {"clips": len(val), "accuracy": accuracy, "chance": chance, "high": high}
