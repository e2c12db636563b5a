"""Splits a corpus, setting aside the classes that are too small for it."""

from collections import Counter
from collections.abc import Sequence

from speechmill.config.settings import SplitSettings
from speechmill.corpus.clips import Clip
from speechmill.prepare.clues import NO_CLUES, Clues
from speechmill.prepare.traits import Timbres
from speechmill.runtime.errors import SpeechmillError, first_few
from speechmill.split.counts import TooFew
from speechmill.split.divide import as_frozen, divide
from speechmill.split.sides import Split

# With `min_clips: auto`, a class under both of these would shrink every class's validation set.
FEW_CLIPS, SHARE_OF_MEAN = 10, 0.25
MOST_SET_ASIDE = 0.25  # of the clips; past it, the fault lies with the corpus or the settings


def divide_classes(
    clips: Sequence[Clip],
    settings: SplitSettings,
    min_clips: int | str,
    *,
    seed: int,
    timbres: Timbres | None = None,
    clues: Clues = NO_CLUES,
) -> Split:
    """Return the split of the classes that are large enough. The others' clips are unused.

    With `min_clips: auto`, a class that turns out to be impossible to split is set aside too.
    """
    sizes = Counter(clip.label for clip in clips if clip.given_split != "test")
    if not sizes:
        raise SpeechmillError("no labelled recording could be used; see rejected.csv")
    if clues.frozen:
        return as_frozen(clips, settings)
    aside = _too_small(sizes, settings, min_clips)
    while True:
        kept = [clip for clip in clips if clip.label not in aside or clip.given_split == "test"]
        labels = sorted(sizes.keys() - aside)
        try:
            split = divide(kept, labels, settings, seed=seed, timbres=timbres, clues=clues)
            break
        except TooFew as problem:
            aside |= set(problem.labels)
            too_many = sum(sizes[label] for label in aside) > MOST_SET_ASIDE * sizes.total()
            if min_clips != "auto" or too_many or len(sizes) - len(aside) < 2:
                raise
    reason = "its class is " + ("too small to split" if min_clips == "auto" else "under min_clips")
    split.set_aside = {label: sizes[label] for label in sorted(aside)}
    split.unused += [
        clip._replace(reason=reason)
        for clip in clips
        if clip.label in aside and clip.given_split != "test"
    ]
    return split


def _too_small(sizes: Counter[str], settings: SplitSettings, min_clips: int | str) -> set[str]:
    """Return the classes that have under `min_clips`.

    If that would leave under two classes, return none for `auto`, and raise for a number.
    """
    least: float
    if isinstance(min_clips, int):
        least = min_clips
    elif settings.val_per_class == 0:
        least = 1
    else:
        least = min(FEW_CLIPS, SHARE_OF_MEAN * sizes.total() / len(sizes))
    small = {label for label, size in sizes.items() if size < least}
    if not small or len(sizes) - len(small) >= 2:
        return small
    if min_clips == "auto":
        return set()
    largest = first_few(f"{label} ({size})" for label, size in sizes.most_common(2))
    raise SpeechmillError(
        f"classes.min_clips: {least} leaves under two classes; the largest are {largest}"
    )
