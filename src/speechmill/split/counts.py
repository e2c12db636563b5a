"""How many clips of each class go to training, validation and test."""

from collections.abc import Mapping
from typing import NamedTuple

from speechmill.config.settings import SplitSettings
from speechmill.runtime.errors import SpeechmillError, first_few

RECIPE_TRAIN, RECIPE_VAL = 306, 70  # clips of a class in the published recipe
FEW = 10  # validation clips of a class
VAL_SHARE, TEST_SHARE = 0.1, 0.15  # of a class, where its held-out sets grow with it
MOST_HELD_OUT = 1000  # clips of a class, past which such a set stops growing
Counts = dict[str, int]  # by class


class TooFew(SpeechmillError):
    """The error for classes (`labels`) with too few clips, recordings or speakers for each side."""

    def __init__(self, message: str, labels: list[str]) -> None:
        super().__init__(message)
        self.labels = labels


class Goals(NamedTuple):
    """The clips that classes would get if none were tied together."""

    train: int  # of the class that has fewest
    val: Counts


def goals_for(free: Counts, own_val: Counts, settings: SplitSettings) -> Goals:
    """Return how many clips to aim for in training and validation, or raise `TooFew`.

    `free` counts the clips that may train, and `own_val` the corpus's own validation clips.
    """
    val = dict.fromkeys(free, _equal_val_count(free, own_val, settings))
    if _grows(settings) and settings.val_per_class == "auto" and not any(own_val.values()):
        val = {label: max(val[label], _share_of(free[label], VAL_SHARE)) for label in free}
    # What the corpus's own validation set lacks is taken from the clips that may train.
    left = {label: free[label] - max(0, val[label] - own_val[label]) for label in free}
    train = settings.train_per_class
    if not isinstance(train, int):
        train = max(1, min(left.values()))
    if short := [label for label in free if left[label] < train]:
        sizes = (f"{label} ({free[label] + own_val[label]})" for label in short)
        raise TooFew(
            f"too few usable clips for {train} training and {min(val.values())} validation a "
            f"class in {first_few(sizes)}, "
            "not counting duplicates or clips whose speaker or recording is in a held-out set; "
            "add clips, name the class in classes.drop, lower split.train_per_class and "
            "split.val_per_class, or accept shared speakers with split.separate: recordings",
            short,
        )
    return Goals(train, val)


def wanted_for_test(free: Counts, settings: SplitSettings) -> Counts:
    """Return how many of each class's clips to hold out, in a corpus that has no test set."""
    if isinstance(settings.test_per_class, int):
        return dict.fromkeys(free, settings.test_per_class)
    if _grows(settings):
        return {label: _share_of(size, TEST_SHARE) for label, size in free.items()}
    return dict.fromkeys(free, _share_of(min(free.values()), TEST_SHARE))


def least_val(goal: int, settings: SplitSettings) -> int:
    """Return the fewest validation clips that will do, since whole speakers may miss the goal."""
    return max(1, min(goal // 2, FEW)) if settings.val_per_class == "auto" else goal


def kept_counts(
    held: Counts, goals: Mapping[str, int], setting: int | str, settings: SplitSettings
) -> Counts:
    """Return how many of each class's `held` clips are used on a held-out side.

    `setting` is that side's `val_per_class` or `test_per_class`.
    """
    if setting == "auto" and _grows(settings):
        return {label: max(goals[label], MOST_HELD_OUT) for label in held}
    if setting == 0:  # all that is held out is the corpus's own
        return held
    reached = [min(held[label], goal) for label, goal in goals.items() if goal]
    return dict.fromkeys(held, min(reached, default=0))


def _equal_val_count(free: Counts, own_val: Counts, settings: SplitSettings) -> int:
    """Return the number of validation clips that every class should get.

    Divide the smallest class as the recipe does, unless the corpus's own set is large enough.
    """
    if isinstance(settings.val_per_class, int):
        return settings.val_per_class
    train = settings.train_per_class
    smallest = min(free[label] + own_val[label] for label in free)
    if isinstance(train, int):
        usual = min(round(train * RECIPE_VAL / RECIPE_TRAIN), smallest - train)
    else:
        usual = round(smallest * RECIPE_VAL / (RECIPE_TRAIN + RECIPE_VAL))
    if any(own_val.values()):
        usual = min(usual, RECIPE_VAL)
    enough = max(1, min(usual, max(usual / 2, FEW)))
    counts = [count if count >= enough else usual for count in own_val.values()]
    return max(1, min(counts))


def _grows(settings: SplitSettings) -> bool:
    """Tell whether classes keep all their clips, so that held-out sets grow with their class."""
    return settings.train_per_class == "all"


def _share_of(size: int, share: float) -> int:
    """Return a share of a class's clips, as a count from 1 to `MOST_HELD_OUT`."""
    return max(1, min(round(share * size), MOST_HELD_OUT))
