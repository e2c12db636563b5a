"""Divides clips into training, validation and test, keeping apart all the voices that it can."""

from collections.abc import Collection, Sequence
from itertools import chain

from speechmill.config.settings import SplitSettings
from speechmill.corpus.clips import Clip
from speechmill.corpus.sides import HELD_OUT
from speechmill.prepare.clues import NO_CLUES, Clues
from speechmill.prepare.traits import Timbres
from speechmill.runtime.errors import SpeechmillError
from speechmill.runtime.seeds import stable_hash
from speechmill.split.counts import TooFew, goals_for
from speechmill.split.crossing import sources_across_classes
from speechmill.split.groups import overshoot
from speechmill.split.named_voices import (
    NamedVoices,
    classes_of_speakers,
    find_named_voices,
    with_speakers,
)
from speechmill.split.sides import Classes, Split, fill_sides, needs_test_set, own_sides, sizes_of
from speechmill.split.ties import Inferred, grouped, infer_sources

LEAST_TRAINING = 0.7  # of the clips that would train, if sources are to be tied across classes


def divide(
    clips: Sequence[Clip],
    labels: Sequence[str],
    settings: SplitSettings,
    *,
    seed: int,
    timbres: Timbres | None = None,
    clues: Clues = NO_CLUES,
) -> Split:
    """Return the split. With `timbres`, unnamed speakers are found from the names and the sound."""
    if settings.order == "hashed":
        clips = sorted(clips, key=lambda clip: stable_hash(seed, "split", clip.clip))
    if not (timbres and settings.separate == "speakers"):
        return _giving_way(grouped(clips, settings, Inferred()), labels, settings, Inferred())

    voices = find_named_voices(clips, timbres, clues)
    apart = _separable(clips, voices, labels, settings)
    clips = grouped(with_speakers(clips, apart), settings, Inferred())
    split = _with_sources(clips, labels, settings, timbres, apart)
    # A class in which no found speaker could be kept apart has its voices on both sides.
    gave_way = _classes_with(clips, voices.speakers) - _classes_with(clips, apart)
    split.one_source = sorted(gave_way.intersection(labels).union(split.one_source))
    split.voices = voices
    return split


def as_frozen(clips: Sequence[Clip], settings: SplitSettings) -> Split:
    """Return the split that the clips come with, neither trimmed nor topped up."""
    labels = sorted({clip.label for clip in clips if clip.given_split != "test"})
    split, free, val = own_sides(grouped(clips, settings, Inferred()), labels)
    split.train = list(chain(*free.values()))
    split.val = list(chain(*val.values()))
    return split


def _classes_with(clips: Sequence[Clip], speakers: dict[str, str]) -> set[str]:
    """Return the classes in which any of the speakers is heard, outside the test set."""
    return set(chain.from_iterable(classes_of_speakers(clips, speakers)))


def _with_sources(
    clips: Sequence[Clip],
    labels: Sequence[str],
    settings: SplitSettings,
    timbres: Timbres,
    found: dict[str, str],
) -> Split:
    """Return the split of grouped clips, with those that sound like one source tied too.

    `found` has the speakers that the names gave, by clip.
    """
    _, free, val = own_sides(clips, labels)
    goals = goals_for(sizes_of(free), sizes_of(val), settings)
    lacking = {label: goals.val[label] - len(val[label]) for label in labels}
    has_to_test = needs_test_set(clips, settings)
    to_divide = [label for label in labels if has_to_test or lacking[label] > 0]
    # Sources are found class by class, and would chain speakers of several classes into one group.
    crossed: set[str] = set()
    for classes in classes_of_speakers(clips, found):
        if len(classes) > 1:
            crossed |= classes
    to_divide = [label for label in to_divide if label not in crossed]

    clips_to_divide = {label: free[label] for label in to_divide}
    if split := _across_classes(clips, clips_to_divide, labels, settings, timbres):
        return split

    is_exact = isinstance(settings.train_per_class, int)
    least_train = goals.train if is_exact else (goals.train + 1) // 2

    def waste(label: str, group_sizes: list[int]) -> int | None:
        return overshoot(group_sizes, lacking[label], least_train)

    inferred = infer_sources(free, to_divide, timbres, waste)
    return _giving_way(clips, labels, settings, inferred, found)


def _across_classes(
    clips: Sequence[Clip],
    to_divide: Classes,
    labels: Sequence[str],
    settings: SplitSettings,
    timbres: Timbres,
) -> Split | None:
    """Return a split for voices that speak in several classes, if they do and there is one."""
    for inferred in sources_across_classes(list(chain(*to_divide.values())), timbres):
        try:
            split = fill_sides(grouped(clips, settings, inferred), labels, settings)
            untied = fill_sides(clips, labels, settings)
        except SpeechmillError:
            continue
        if len(split.train) >= LEAST_TRAINING * len(untied.train):
            return split
    return None


def _giving_way(
    clips: Sequence[Clip],
    labels: Sequence[str],
    settings: SplitSettings,
    inferred: Inferred,
    found: Collection[str] = (),
) -> Split:
    """Return the split of grouped clips, dropping inferred ties until a split is possible.

    The ties of the classes at fault go first, and sources before copies. The clips whose speakers
    were `found` stay apart without sources.
    """
    while True:
        has_changes = inferred.sources or inferred.untied
        tied = grouped(clips, settings, inferred) if has_changes else clips
        try:
            split = fill_sides(tied, labels, settings)
            break
        except SpeechmillError as problem:
            _, free, val = own_sides(clips, labels)
            # This raises if there are simply too few clips, which no loosening can mend.
            goals_for(sizes_of(free), sizes_of(val), settings)
            at_fault = problem.labels if isinstance(problem, TooFew) else labels
            looser = inferred.loosened({label: free[label] for label in at_fault})
            looser = looser or inferred.loosened(free)
            if not looser:
                raise
            inferred = looser
    overlapping = {clip.label for clip in clips if clip.clip in inferred.untied}
    with_voices = {clip.label for clip in clips if clip.clip in found}
    one_source = (inferred.one_source - with_voices) | overlapping
    split.one_source = sorted(one_source & set(labels))
    return split


def _separable(
    clips: Sequence[Clip], voices: NamedVoices, labels: Sequence[str], settings: SplitSettings
) -> dict[str, str]:
    """Return the found speakers, by clip, less those that make a split impossible.

    Those of the corpus's own test set are dropped first, then those of its validation set, and
    then those of the classes at fault.
    """
    speakers = voices.speakers
    without_copies = Inferred(untied={clip.clip for clip in clips if clip.copy_of})
    while speakers:
        named = grouped(with_speakers(clips, speakers), settings, without_copies)
        try:
            fill_sides(named, labels, settings)
            break
        except SpeechmillError as problem:
            short = problem.labels if isinstance(problem, TooFew) else labels
        found = [clip for clip in clips if clip.clip in speakers]
        at_fault = [clip for clip in found if clip.label in short]
        training = {speakers[clip.clip] for clip in at_fault if not HELD_OUT[clip.given_split]}
        shared = [clip for clip in found if speakers[clip.clip] in training]
        giving_way = (
            {clip.clip for clip in shared if clip.given_split == "test"}
            or {clip.clip for clip in shared if clip.given_split == "val"}
            or {clip.clip for clip in at_fault}
            or set(speakers)
        )
        speakers = {name: who for name, who in speakers.items() if name not in giving_way}
    return speakers
