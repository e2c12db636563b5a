"""Puts whole groups of clips on the sides of a split: training, validation and test."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from speechmill.config.settings import SplitSettings
from speechmill.corpus.clips import Clip
from speechmill.corpus.sides import HELD_OUT
from speechmill.runtime.errors import SpeechmillError, first_few
from speechmill.split.counts import (
    Counts,
    TooFew,
    goals_for,
    kept_counts,
    least_val,
    wanted_for_test,
)
from speechmill.split.groups import hold_out
from speechmill.split.named_voices import NamedVoices

MAX_UNUSED = 0.75  # of the clips, for equal classes
SPARE = "over the equal count for each class"  # why a trimmed clip is unused
Classes = dict[str, list[Clip]]  # clips by label


@dataclass
class Split:
    """The clips on each side, and the ways in which the split fell short."""

    labels: list[str]
    train: list[Clip] = field(default_factory=list)
    val: list[Clip] = field(default_factory=list)
    test: list[Clip] = field(default_factory=list)
    unused: list[Clip] = field(default_factory=list)  # each with its reason
    topped_up: list[str] = field(default_factory=list)  # classes whose own validation was too small
    untested: list[str] = field(default_factory=list)  # classes that could spare no test clips
    set_aside: dict[str, int] = field(default_factory=dict)  # classes, with their clips
    one_source: list[str] = field(default_factory=list)  # classes with one source on both sides
    voices: NamedVoices = field(default_factory=NamedVoices)  # the speakers that were found


def fill_sides(clips: Sequence[Clip], labels: Sequence[str], settings: SplitSettings) -> Split:
    """Return the split of grouped clips.

    With `test_per_class: auto`, a class that cannot spare test clips goes without.
    """
    untested: set[str] = set()
    while True:
        try:
            return _fill(clips, labels, settings, untested)
        except SpeechmillError as problem:
            is_optional = settings.test_per_class == "auto" and needs_test_set(clips, settings)
            if not is_optional or untested.issuperset(labels):
                raise
            at_fault = set(problem.labels if isinstance(problem, TooFew) else [])
            # If those classes have no test set already, then other classes' test sets took the
            # speakers that they lack, and every class goes without.
            untested |= (at_fault - untested) or set(labels)


def needs_test_set(clips: Sequence[Clip], settings: SplitSettings) -> bool:
    """Tell whether a test set is asked for, and the corpus has none with labels."""
    if settings.test_per_class == 0:
        return False
    return not any(clip.given_split == "test" and clip.label for clip in clips)


def own_sides(clips: Sequence[Clip], labels: Sequence[str]) -> tuple[Split, Classes, Classes]:
    """Sort grouped clips by the corpus's own split.

    Returns a split with only its test and unused clips, the clips that may train, and the
    corpus's validation clips. Where two sides share a group, the more held-out one keeps it.
    """
    split = Split(list(labels))
    free: Classes = {label: [] for label in labels}
    val: Classes = {label: [] for label in labels}
    owners: dict[str, str] = {}  # the side that keeps each group
    seen_sounds: set[str] = set()
    for clip in sorted(clips, key=lambda clip: -HELD_OUT[clip.given_split]):
        side = clip.given_split
        owner = owners.setdefault(clip.group, side)
        if side == "test":
            split.test.append(clip)
        elif clip.sound_hash in seen_sounds:
            split.unused.append(clip._replace(reason="the same audio as another clip"))
        elif HELD_OUT[owner] > HELD_OUT[side]:
            reason = f"its speaker or recording is also in the {owner} set"
            split.unused.append(clip._replace(reason=reason))
        elif side == "val":
            val[clip.label].append(clip)
        else:
            free[clip.label].append(clip)
        seen_sounds.add(clip.sound_hash)
    return split, free, val


def sizes_of(classes: Classes) -> Counts:
    """Return the number of clips in each class."""
    return {label: len(clips) for label, clips in classes.items()}


def _fill(
    clips: Sequence[Clip], labels: Sequence[str], settings: SplitSettings, untested: set[str]
) -> Split:
    """Return a split in which the `untested` classes get no test clips, or raise if none fits."""
    split, free, val = own_sides(clips, labels)
    if needs_test_set(clips, settings):
        wanted = wanted_for_test(sizes_of(free), settings) | dict.fromkeys(untested, 0)
        free = _hold_out_test(split, free, val, wanted, settings)

    goals = goals_for(sizes_of(free), sizes_of(val), settings)
    lacking = {label: max(0, goals.val[label] - len(val[label])) for label in labels}
    if any(val.values()):
        split.topped_up = [label for label in labels if lacking[label]]
    # With `order: listed`, a class's first clips train, so they are the last to be held out.
    first = goals.train if settings.order == "listed" else 0
    order = {label: members[first:] + members[:first] for label, members in free.items()}
    train, held = _parted(free, hold_out(_groups(order), lacking, goals.train))
    val = {label: val[label] + held[label] for label in labels}

    need_train = goals.train if isinstance(settings.train_per_class, int) else 1
    need_val = least_val(min(goals.val.values()), settings)
    short = [
        label for label in labels if len(train[label]) < need_train or len(val[label]) < need_val
    ]
    if short:
        raise _cannot_separate(short, free, need_train, need_val, "val", settings)

    train_counts = sizes_of(train)
    if settings.train_per_class != "all":
        train_counts = dict.fromkeys(labels, min(goals.train, *train_counts.values()))
    val_counts = kept_counts(sizes_of(val), goals.val, settings.val_per_class, settings)
    split.train = _trimmed(train, train_counts, split.unused)
    split.val = _trimmed(val, val_counts, split.unused)
    if settings.train_per_class == "auto":
        _refuse_waste(train, val, kept=len(split.train) + len(split.val))
    return split


def _hold_out_test(
    split: Split, free: Classes, val: Classes, wanted: Counts, settings: SplitSettings
) -> Classes:
    """Move whole groups into the split's test set, and return the clips that are left."""
    remaining = {label: len(free[label]) - wanted[label] for label in free}
    goals = goals_for(remaining, sizes_of(val), settings)
    least_lacking = min(max(0, goals.val[label] - len(val[label])) for label in free)
    to_leave = goals.train + least_lacking  # for training, and to fill validation
    # From the end, since validation is chosen from the start.
    order = {label: members[::-1] for label, members in free.items()}
    left, test = _parted(free, hold_out(_groups(order), wanted, to_leave))

    need_test = 1 if settings.test_per_class == "auto" else settings.test_per_class
    if short := [label for label in free if wanted[label] and len(test[label]) < need_test]:
        raise _cannot_separate(short, free, to_leave, need_test, "test", settings)
    counts = kept_counts(sizes_of(test), wanted, settings.test_per_class, settings)
    split.test += _trimmed(test, counts, split.unused)
    split.untested = [label for label in free if not test[label]]
    return left


def _groups(classes: Classes) -> dict[str, list[str]]:
    """Return the group of each clip, by class."""
    return {label: [clip.group for clip in clips] for label, clips in classes.items()}


def _parted(classes: Classes, held: set[str]) -> tuple[Classes, Classes]:
    """Return the clips outside the `held` groups, and those in them."""
    outside: Classes = {}
    inside: Classes = {}
    for label, clips in classes.items():
        outside[label] = [clip for clip in clips if clip.group not in held]
        inside[label] = [clip for clip in clips if clip.group in held]
    return outside, inside


def _trimmed(classes: Classes, counts: Mapping[str, int], unused: list[Clip]) -> list[Clip]:
    """Return the first `counts` clips of each class, and add the others to `unused`."""
    kept = []
    for label, clips in classes.items():
        kept += clips[: counts[label]]
        unused += [clip._replace(reason=SPARE) for clip in clips[counts[label] :]]
    return kept


def _cannot_separate(
    short: list[str], free: Classes, train: int, held: int, side: str, settings: SplitSettings
) -> TooFew:
    """Return the error for the `short` classes, whose groups cannot fill two sides.

    Each needed `train` clips for training, and `held` clips for the held-out `side`.
    """
    has_speakers = any(clip.speaker for label in short for clip in free[label])
    if has_speakers and settings.separate == "speakers":
        unit = "speakers"
        looser = "recordings"
    else:
        unit = "recordings"
        looser = "clips"
    lower_the_counts = ""
    if max(train, held) > 1:
        lower_the_counts = f"lower split.train_per_class and split.{side}_per_class, "
    title = "validation" if side == "val" else "the test set"
    return TooFew(
        f"too few {unit} in {first_few(short)} to put {train} clip(s) in training "
        f"and {held} from other {unit} in {title}; add more, name the class in classes.drop, "
        f"{lower_the_counts}"
        f"or set split.separate: {looser} and expect {title} to flatter the model",
        short,
    )


def _refuse_waste(train: Classes, val: Classes, *, kept: int) -> None:
    """Stop if equal classes would keep only a small part of the clips."""
    sizes = {label: len(train[label]) + len(val[label]) for label in train}
    total = sum(sizes.values())
    if total - kept <= MAX_UNUSED * total:
        return
    by_size = sorted(sizes, key=lambda label: (len(train[label]), label))
    mean_size = total / len(sizes)
    small = [label for label in by_size if sizes[label] < mean_size / 4] or by_size[:1]
    raise SpeechmillError(
        f"equal classes would leave {total - kept} of {total} clips unused, because of "
        f"{first_few(f'{label} ({sizes[label]} clips)' for label in small)}; name the "
        "small classes in classes.drop, set split.train_per_class: all to keep every clip, "
        "or set it to a number"
    )
