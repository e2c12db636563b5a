"""Finds the jingles and announcements that many unrelated recordings have in common.

A recording that was copied many times is widespread from end to end. A common stretch is far more
widespread than the rest of the recordings that hold it.
"""

import numpy as np
from numpy.typing import NDArray

MANY = 4  # recordings; and how many times as widespread as the rest a common stretch is
NEARLY_ALL = 0.75  # of the recordings that hold a sound
OWN_SHARE = 0.15  # of a recording's landmarks, that make up that rest at the least
REACH = 4  # landmarks, or about a second. Not every one of a stretch is matched
Numbers = NDArray[np.int64]


def common_landmarks(sounds: Numbers, clips: Numbers, recordings: Numbers) -> NDArray[np.bool_]:
    """Return a mask of the landmarks that lie in a common stretch.

    Each array has a number for every landmark, in the order of clips and then of time. Landmarks
    that match each other have the same number in `sounds`.
    """
    holders = _recordings_with(sounds, recordings, np.ones(len(sounds), bool))
    if holders.max(initial=0) < MANY:
        return np.zeros(len(sounds), bool)
    stands_out = holders >= MANY * _spread_of_the_rest(_bridged(holders, clips), recordings)
    # A sound must stand out in nearly all the recordings that hold it. A few may be long ones of
    # which the others are pieces, or copies whose noise hides all but the loudest syllables.
    standing_out_in = _recordings_with(sounds, recordings, stands_out)
    common = (standing_out_in >= MANY) & (standing_out_in >= NEARLY_ALL * holders)
    return _bridged(common.astype(np.int64), clips) > 0


def _recordings_with(sounds: Numbers, recordings: Numbers, counted: NDArray[np.bool_]) -> Numbers:
    """Count, for each landmark, the recordings that have its sound among their `counted` ones."""
    size = int(recordings.max(initial=0)) + 1
    pairs = np.unique(sounds[counted] * size + recordings[counted])
    holders: Numbers = np.bincount(pairs // size, minlength=len(sounds))[sounds]
    return holders


def _spread_of_the_rest(spread: Numbers, recordings: Numbers) -> Numbers:
    """Return, for each landmark, how widespread the least widespread part of its recording is.

    That is the `OWN_SHARE` quantile of `spread` over the recording's landmarks.
    """
    counts = np.bincount(recordings)
    starts = counts.cumsum() - counts
    in_order = spread[np.lexsort((spread, recordings))]
    rest: Numbers = in_order[(starts + OWN_SHARE * counts).astype(int)[recordings]]
    return rest


def _bridged(values: Numbers, clips: Numbers) -> Numbers:
    """Fill in every dip of up to twice `REACH` landmarks: a morphological closing."""
    widened = _among_neighbours(np.maximum, values, clips)
    return _among_neighbours(np.minimum, widened, clips)


def _among_neighbours(choose: np.ufunc, values: Numbers, clips: Numbers) -> Numbers:
    """Return the greatest or the least value within `REACH` of each landmark, in its clip."""
    result = values.copy()
    for apart in range(1, REACH + 1):
        same_clip = clips[apart:] == clips[:-apart]
        choose(result[apart:], values[:-apart], out=result[apart:], where=same_clip)
        choose(result[:-apart], values[apart:], out=result[:-apart], where=same_clip)
    return result
