"""Divides clips into training, validation and test: equally per class, and without leaks."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from speechmill.corpus.clips import Clip
from speechmill.corpus.sides import HELD_OUT
from speechmill.errors import SpeechmillError, first_few
from speechmill.prepare.traits import Timbres
from speechmill.seeds import stable_hash
from speechmill.settings import SplitSettings
from speechmill.split.groups import hold_out, overshoot
from speechmill.split.named_voices import (
    NamedVoices,
    classes_of_speakers,
    find_named_voices,
    with_speakers,
)
from speechmill.split.ties import Inferred, grouped, infer_sources

RECIPE_TRAIN, RECIPE_VAL = 306, 70
FEW = 10  # validation clips of a class
MAX_UNUSED = 0.75
Classes = dict[str, list[Clip]]


class TooFew(SpeechmillError):
    """These classes have too few clips, recordings or speakers for both sides."""

    def __init__(self, message: str, labels: list[str]) -> None:
        super().__init__(message)
        self.labels = labels


@dataclass
class Split:
    labels: list[str]
    train: list[Clip] = field(default_factory=list)
    val: list[Clip] = field(default_factory=list)
    test: list[Clip] = field(default_factory=list)
    unused: list[Clip] = field(default_factory=list)  # each with its reason
    topped_up: list[str] = field(default_factory=list)  # classes whose own validation was too small
    set_aside: dict[str, int] = field(default_factory=dict)  # classes, with their clips
    one_source: list[str] = field(default_factory=list)  # classes that have it on both sides
    voices: NamedVoices = field(default_factory=NamedVoices)  # the speakers found in the paths


def divide(
    clips: Sequence[Clip],
    labels: Sequence[str],
    settings: SplitSettings,
    *,
    seed: int,
    timbres: Timbres | None = None,
) -> Split:
    """Return the split, with speakers found in the names and sources in the sound if need be.

    Ties that are only inferred give way where they would leave no split. Those of the classes at
    fault go first, and sources before copies.
    """
    if settings.order == "hashed":
        clips = sorted(clips, key=lambda clip: stable_hash(seed, "split", clip.clip))
    voices, apart = NamedVoices(), dict[str, str]()
    if timbres and settings.separate == "speakers":
        voices = find_named_voices(clips, timbres)
        apart = _separable(clips, voices.speakers, labels, settings)
    clips = grouped(with_speakers(clips, apart), settings, inferred := Inferred())
    spoken = classes_of_speakers(clips, apart)
    with_voices = set().union(*spoken)
    not_apart = set().union(*classes_of_speakers(clips, voices.speakers)) - with_voices
    pool, val = _keep_own_splits(clips, labels, Split([]))
    train_goal, val_goal = _goals(pool, val, settings)
    least = train_goal if isinstance(settings.train_per_class, int) else -(-train_goal // 2)
    if timbres and settings.separate == "speakers":
        # Sources are found class by class, and would chain such speakers into one group.
        crossed = set().union(*(own for own in spoken if len(own) > 1))
        inferred = infer_sources(
            pool,
            [label for label in labels if len(val[label]) < val_goal and label not in crossed],
            timbres,
            lambda label, sizes: overshoot(sizes, val_goal - len(val[label]), least),
        )

    def split_with(ties: Inferred) -> Split:
        split = _divide(
            grouped(clips, settings, ties) if ties.sources or ties.untied else clips,
            labels,
            settings,
        )
        overlapping = {clip.label for clip in clips if clip.clip in ties.untied}
        shared = (ties.one_source - with_voices) | overlapping | not_apart
        split.one_source = sorted(shared.intersection(labels))
        split.voices = voices
        return split

    while True:
        try:
            return split_with(inferred)
        except SpeechmillError as problem:
            short = problem.labels if isinstance(problem, TooFew) else labels
            looser = inferred.loosened({label: pool[label] for label in short})
            looser = looser or inferred.loosened(pool)
            if not looser:
                raise
            inferred = looser


def _separable(
    clips: Sequence[Clip], speakers: dict[str, str], labels: Sequence[str], settings: SplitSettings
) -> dict[str, str]:
    """Return as many of the clips' found `speakers` as leave a split.

    Those of the corpus's own test set give way first, then those of its validation set, and then
    those of the classes at fault.
    """
    without_copies = Inferred(untied={clip.clip for clip in clips if clip.copy_of})
    while speakers:
        named = grouped(with_speakers(clips, speakers), settings, without_copies)
        try:
            _divide(named, labels, settings)
            break
        except SpeechmillError as problem:
            short = problem.labels if isinstance(problem, TooFew) else labels
        found = [clip for clip in clips if clip.clip in speakers]
        at_fault = [clip for clip in found if clip.label in short]
        training = {speakers[c.clip] for c in at_fault if not HELD_OUT[c.given_split]}
        shared = [clip for clip in found if speakers[clip.clip] in training]
        giving_way = (
            {clip.clip for clip in shared if clip.given_split == "test"}
            or {clip.clip for clip in shared if clip.given_split == "val"}
            or {clip.clip for clip in at_fault}
            or set(speakers)
        )
        speakers = {name: who for name, who in speakers.items() if name not in giving_way}
    return speakers


def _divide(clips: Sequence[Clip], labels: Sequence[str], settings: SplitSettings) -> Split:
    split = Split(list(labels))
    pool, val = _keep_own_splits(clips, labels, split)
    train_goal, val_goal = _goals(pool, val, settings)
    if any(val.values()):
        split.topped_up = [label for label in labels if len(val[label]) < val_goal]

    first = train_goal if settings.order == "listed" else 0
    held = hold_out(
        {
            label: [clip.group for clip in members[first:] + members[:first]]
            for label, members in pool.items()
        },
        {label: max(0, val_goal - len(val[label])) for label in labels},
        train_goal,
    )
    train: Classes = {}
    for label, members in pool.items():
        train[label] = [clip for clip in members if clip.group not in held]
        val[label] += [clip for clip in members if clip.group in held]

    need_train = train_goal if isinstance(settings.train_per_class, int) else 1
    # Whole speakers may fall short of the goal, but validation is never a token.
    need_val = max(1, min(val_goal // 2, FEW)) if settings.val_per_class == "auto" else val_goal
    if short := [c for c in labels if len(train[c]) < need_train or len(val[c]) < need_val]:
        raise TooFew(_cannot_separate(short, pool, need_train, need_val, settings), short)
    val_count = min(val_goal, *map(len, val.values()))
    train_count = min(train_goal, *map(len, train.values()))
    for label in labels:
        keep = len(train[label]) if settings.train_per_class == "all" else train_count
        split.train += train[label][:keep]
        split.val += val[label][:val_count]
        spare = train[label][keep:] + val[label][val_count:]
        split.unused += [c._replace(reason="over the equal count for each class") for c in spare]
    if settings.train_per_class == "auto":
        _refuse_waste(train, val, kept=train_count + val_count)
    return split


def _keep_own_splits(
    clips: Sequence[Clip], labels: Sequence[str], split: Split
) -> tuple[Classes, Classes]:
    """Place the test clips; return the clips free to train on and the corpus's validation clips.

    Where a corpus's own sides share a group, the side that is held out the most keeps it.
    """
    pool: Classes = {label: [] for label in labels}
    val: Classes = {label: [] for label in labels}
    owners: dict[str, str] = {}
    sounds: set[str] = set()
    for clip in sorted(clips, key=lambda clip: -HELD_OUT[clip.given_split]):
        side = clip.given_split
        owner = owners.setdefault(clip.group, side)
        if side == "test":
            split.test.append(clip)
        elif clip.sound_hash in sounds:
            split.unused.append(clip._replace(reason="the same audio as another clip"))
        elif HELD_OUT[owner] > HELD_OUT[side]:
            reason = f"its speaker or recording is also in the {owner} set"
            split.unused.append(clip._replace(reason=reason))
        else:
            (val if side == "val" else pool)[clip.label].append(clip)
        sounds.add(clip.sound_hash)
    return pool, val


def _goals(pool: Classes, own_val: Classes, settings: SplitSettings) -> tuple[int, int]:
    """The training and validation clips a class would get if no clips were tied together."""
    train, val = settings.train_per_class, settings.val_per_class
    sizes = {label: len(pool[label]) + len(own_val[label]) for label in pool}
    if val == "auto":
        smallest = min(sizes.values())
        if isinstance(train, int):
            usual = min(round(train * RECIPE_VAL / RECIPE_TRAIN), smallest - train)
        else:
            usual = round(smallest * RECIPE_VAL / (RECIPE_TRAIN + RECIPE_VAL))
        if any(own_val.values()):
            usual = min(usual, RECIPE_VAL)
        enough = max(1, min(usual, max(usual / 2, FEW)))
        val = max(1, min(len(own) if len(own) >= enough else usual for own in own_val.values()))
    left = {label: len(pool[label]) - max(0, val - len(own_val[label])) for label in pool}
    if not isinstance(train, int):
        train = max(1, min(left.values()))
    if short := [label for label in pool if left[label] < train]:
        raise TooFew(
            f"too few usable clips for {train} training and {val} validation a class in "
            f"{first_few(f'{label} ({sizes[label]})' for label in short)}, "
            "not counting duplicates or clips whose speaker or recording is in a held-out set; "
            "add clips, name the class in classes.drop, lower split.train_per_class and "
            "split.val_per_class, or accept shared speakers with split.separate: recordings",
            short,
        )
    return train, val


def _cannot_separate(
    short: list[str], pool: Classes, train: int, val: int, settings: SplitSettings
) -> str:
    named = any(clip.speaker for label in short for clip in pool[label])
    by_speaker = named and settings.separate == "speakers"
    unit, looser = ("speakers", "recordings") if by_speaker else ("recordings", "clips")
    fewer = "lower split.train_per_class and split.val_per_class, " if max(train, val) > 1 else ""
    return (
        f"too few {unit} in {first_few(short)} to put {train} clip(s) in training "
        f"and {val} from other {unit} in validation; add more, name the class in classes.drop, "
        f"{fewer}or set split.separate: {looser} and expect validation to flatter the model"
    )


def _refuse_waste(train: Classes, val: Classes, *, kept: int) -> None:
    sizes = {label: len(train[label]) + len(val[label]) for label in train}
    total = sum(sizes.values())
    if (unused := total - kept * len(sizes)) > MAX_UNUSED * total:
        small = sorted(sizes, key=lambda label: (len(train[label]), label))
        small = [label for label in small if sizes[label] < total / len(sizes) / 4] or small[:1]
        raise SpeechmillError(
            f"equal classes would leave {unused} of {total} clips unused, because of "
            f"{first_few(f'{label} ({sizes[label]} clips)' for label in small)}; name the "
            "small classes in classes.drop, set split.train_per_class: all to keep every clip, "
            "or set it to a number"
        )
