"""Fits how much sooner a model declines short speech, in which it makes more mistakes."""

from collections.abc import Callable
from statistics import median

import numpy as np

from speechmill.audio.conditions import piece_of
from speechmill.audio.samples import Samples
from speechmill.corpus.clips import Clip
from speechmill.inference.listener import Listener
from speechmill.training.calibration import DECLINED
from speechmill.training.data import Clips

LENGTHS = (1.0, 3.0)  # seconds
SHORT = 0.6  # a length counts as short up to this share of the usual clip's
MOST_CLIPS = 150
# Where in a clip a piece is cut: the middle, the start, the end. Only a small validation set gives
# several pieces of each clip.
PLACES = (0.5, 0.0, 1.0)


def fit_short_speech(
    listener: Listener, val: Clips, sound_of: Callable[[Clip], Samples], accuracy: float
) -> list[list[float]]:
    """Return rows of a length in seconds, and how much the threshold is raised there.

    `accuracy` is that on whole validation clips. At each length the model is to decline, besides
    the usual few, as large a share of the pieces as its accuracy has fallen by.
    """
    rate = listener.frontend.rate
    threshold = listener.threshold
    usual = median(clip.seconds for clip in val.rows)
    stride = len(val) // (MOST_CLIPS + 1) + 1
    chosen = range(0, len(val), stride)
    places = PLACES[: max(1, MOST_CLIPS // len(chosen))]
    short_lengths = [length for length in LENGTHS if length <= SHORT * usual]
    rows = []
    for seconds in short_lengths:
        right, confidence = [], []
        for at in chosen:
            samples = sound_of(val.rows[at])
            for place in places:
                verdict = listener.predict(piece_of(samples, round(seconds * rate), place))
                right.append(verdict.probabilities.argmax() == val.classes[at])
                confidence.append(verdict.confidence)
        accuracy_lost = max(0.0, accuracy - float(np.mean(right)))
        to_decline = min(1.0, DECLINED + accuracy_lost)
        needed = float(np.quantile(confidence, to_decline)) - threshold
        raised_by = round(max(0.0, needed), 4) if to_decline > DECLINED else 0.0
        rows.append([seconds, raised_by])
    return [*rows, [usual, 0.0]]
