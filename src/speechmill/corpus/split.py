"""Divides clips into training, validation and test: equally per class, and without leaks."""

from collections.abc import Hashable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field

from speechmill.corpus.groups import connect, hold_out
from speechmill.corpus.screen import Clip
from speechmill.errors import SpeechmillError, first_few
from speechmill.seeds import stable_hash
from speechmill.settings import SplitSettings

RECIPE_TRAIN, RECIPE_VAL = 306, 70
MAX_UNUSED = 0.75
HELD_OUT = {"test": 2, "val": 1, "train": 0, "": 0}
Classes = dict[str, list[Clip]]


@dataclass
class Split:
    train: list[Clip] = field(default_factory=list)
    val: list[Clip] = field(default_factory=list)
    test: list[Clip] = field(default_factory=list)
    unused: list[tuple[Clip, str]] = field(default_factory=list)


def divide(
    clips: Sequence[Clip], labels: Sequence[str], settings: SplitSettings, *, seed: int
) -> Split:
    if settings.order == "hashed":
        clips = sorted(clips, key=lambda clip: stable_hash(seed, "split", clip.name))
    groups = connect(_ties(clip, settings) for clip in clips)
    group_of = {clip.name: group for clip, group in zip(clips, groups, strict=True)}
    split = Split()
    pool, val = _keep_own_splits(clips, labels, group_of, split)
    train_goal, val_goal = _goals(pool, val, settings)

    first = train_goal if settings.order == "listed" else 0
    held = hold_out(
        {
            label: [group_of[clip.name] for clip in members[first:] + members[:first]]
            for label, members in pool.items()
        },
        {label: 0 if val[label] else val_goal for label in labels},
        train_goal,
    )
    train: Classes = {}
    for label, members in pool.items():
        train[label] = [clip for clip in members if group_of[clip.name] not in held]
        val[label] += [clip for clip in members if group_of[clip.name] in held]

    need_train = train_goal if isinstance(settings.train_per_class, int) else 1
    need_val = val_goal if isinstance(settings.val_per_class, int) else 1
    if short := [c for c in labels if len(train[c]) < need_train or len(val[c]) < need_val]:
        raise SpeechmillError(_cannot_separate(short, pool, need_train, need_val, settings))
    val_count = min(val_goal, *map(len, val.values()))
    train_count = min(train_goal, *map(len, train.values()))
    for label in labels:
        keep = len(train[label]) if settings.train_per_class == "all" else train_count
        split.train += train[label][:keep]
        split.val += val[label][:val_count]
        spare = train[label][keep:] + val[label][val_count:]
        split.unused += [(clip, "over the equal count for each class") for clip in spare]
    if settings.train_per_class == "auto":
        _refuse_waste(train, val, kept=train_count + val_count)
    return split


def _ties(clip: Clip, settings: SplitSettings) -> Iterator[Hashable]:
    yield "sound", clip.sound
    if settings.separate != "clips":
        yield "file", clip.recording.root, clip.recording.file
    if settings.separate == "speakers" and clip.recording.speaker:
        yield "speaker", clip.recording.speaker


def _keep_own_splits(
    clips: Sequence[Clip], labels: Sequence[str], group_of: Mapping[str, int], split: Split
) -> tuple[Classes, Classes]:
    """Place the test clips; return the clips free to train on and the corpus's validation clips.

    Where a corpus's own sides share a group, the side that is held out the most keeps it.
    """
    clips = sorted(clips, key=lambda clip: -HELD_OUT[clip.recording.split])
    pool: Classes = {label: [] for label in labels}
    val: Classes = {label: [] for label in labels}
    owners: dict[int, str] = {}
    sounds: set[str] = set()
    for clip in clips:
        side, label = clip.recording.split, clip.recording.label
        owner = owners.setdefault(group_of[clip.name], side)
        if side == "test":
            split.test.append(clip)
        elif clip.sound in sounds:
            split.unused.append((clip, "the same audio as another clip"))
        elif HELD_OUT[owner] > HELD_OUT[side]:
            split.unused.append((clip, f"its speaker or recording is also in the {owner} set"))
        else:
            (val if side == "val" else pool)[label].append(clip)
        sounds.add(clip.sound)
    return pool, val


def _goals(pool: Classes, own_val: Classes, settings: SplitSettings) -> tuple[int, int]:
    """The training and validation clips a class would get if no clips were tied together."""
    train, val = settings.train_per_class, settings.val_per_class
    if val == "auto":
        counts = [len(clips) for clips in own_val.values() if clips]
        if undivided := [len(pool[label]) for label in pool if not own_val[label]]:
            smallest = min(undivided)
            if isinstance(train, int):
                counts += [round(train * RECIPE_VAL / RECIPE_TRAIN), smallest - train]
            else:
                counts += [round(smallest * RECIPE_VAL / (RECIPE_TRAIN + RECIPE_VAL))]
        val = max(1, min(counts))
    left = {label: len(pool[label]) - (0 if own_val[label] else val) for label in pool}
    if not isinstance(train, int):
        train = max(1, min(left.values()))
    if short := [c for c in pool if left[c] < train or 0 < len(own_val[c]) < val]:
        sizes = first_few(f"{label} ({len(pool[label]) + len(own_val[label])})" for label in short)
        raise SpeechmillError(
            f"too few usable clips for {train} training and {val} validation a class in {sizes}, "
            "not counting duplicates or clips whose speaker or recording is in a held-out set; "
            "add clips, drop the class, lower split.train_per_class and split.val_per_class, "
            "or accept shared speakers with split.separate: recordings"
        )
    return train, val


def _cannot_separate(
    short: list[str], pool: Classes, train: int, val: int, settings: SplitSettings
) -> str:
    named = any(clip.recording.speaker for label in short for clip in pool[label])
    by_speaker = named and settings.separate == "speakers"
    unit, looser = ("speakers", "recordings") if by_speaker else ("recordings", "clips")
    fewer = "lower split.train_per_class and split.val_per_class, " if max(train, val) > 1 else ""
    return (
        f"too few {unit} in {first_few(short)} to put {train} clip(s) in training "
        f"and {val} from other {unit} in validation; add more, {fewer}or set "
        f"split.separate: {looser} and expect validation to flatter the model"
    )


def _refuse_waste(train: Classes, val: Classes, *, kept: int) -> None:
    sizes = {label: len(train[label]) + len(val[label]) for label in train}
    total = sum(sizes.values())
    if (unused := total - kept * len(sizes)) > MAX_UNUSED * total:
        small = sorted(sizes, key=lambda label: (len(train[label]), label))
        small = [label for label in small if sizes[label] < total / len(sizes) / 4] or small[:1]
        raise SpeechmillError(
            f"equal classes would leave {unused} of {total} clips unused, because of "
            f"{first_few(f'{label} ({sizes[label]} clips)' for label in small)}; drop the small "
            "classes, set split.train_per_class: all to keep every clip, or set it to a number"
        )
