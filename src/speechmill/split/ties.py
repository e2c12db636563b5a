"""What ties clips into groups: what the corpus says of them, and what their sound shows."""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from speechmill.config.settings import SplitSettings
from speechmill.corpus.clips import Clip, has_speaker
from speechmill.prepare.connected import connect
from speechmill.prepare.traits import Timbres
from speechmill.split.sources import clusterings, is_one_source, voices

FEWEST_CLIPS = 10  # of a class, for its clusters to be worth losing clips over
# For a class and the sizes of its groups: how many clips a split wastes, or None if there is none.
Waste = Callable[[str, list[int]], int | None]


@dataclass
class Inferred:
    """The ties that come from the sound, beyond each clip's `copy_of`."""

    sources: dict[str, Any] = field(default_factory=dict)  # by clip
    untied: set[str] = field(default_factory=set)  # clips whose `copy_of` is passed over
    one_source: set[str] = field(default_factory=set)  # classes that could not be kept apart

    def loosened(self, classes: Mapping[str, Sequence[Clip]]) -> Inferred | None:
        """Without these clips' sources, or else without their copies. None if they have neither."""
        label_of = {clip.clip: label for label, clips in classes.items() for clip in clips}
        if in_sources := label_of.keys() & self.sources.keys():
            kept = {name: self.sources[name] for name in self.sources if name not in in_sources}
            return Inferred(kept, self.untied, self.one_source | {label_of[n] for n in in_sources})
        copies = {clip.clip for clips in classes.values() for clip in clips if clip.copy_of}
        if tied := copies - self.untied:
            affected = {label_of[name] for name in tied}
            return Inferred(self.sources, self.untied | tied, self.one_source | affected)
        return None


def grouped(clips: Sequence[Clip], settings: SplitSettings, inferred: Inferred) -> list[Clip]:
    """With each clip's `group` and `tied_by`."""
    keys: dict[str, list[Any]] = {"identical": [clip.sound_hash for clip in clips]}
    if settings.separate != "clips":
        keys["recording"] = [clip.file_hash for clip in clips]  # so a copy of a file is that file
        keys["copy"] = ["" if clip.clip in inferred.untied else clip.copy_of for clip in clips]
    if settings.separate == "speakers":
        keys["speaker"] = [clip.speaker for clip in clips]
        keys["source"] = [inferred.sources.get(clip.clip) for clip in clips]
    for kind, column in keys.items():
        uses = Counter(column)
        keys[kind] = [key if key and uses[key] > 1 else None for key in column]
    numbers = connect(
        ((kind, key) for kind, key in zip(keys, row, strict=True) if key)
        for row in zip(*keys.values(), strict=True)
    )
    names: dict[int, str] = {}
    for clip, number in zip(clips, numbers, strict=True):
        names[number] = min(clip.clip, names.get(number, clip.clip))
    whys = {
        ties: " ".join(kind for kind, tied in zip(keys, ties, strict=True) if tied)
        for ties in np.ndindex(*[2] * len(keys))
    }
    return [
        clip._replace(group=names[number], tied_by=whys[tuple(map(bool, row))])
        for clip, number, *row in zip(clips, numbers, *keys.values(), strict=True)
    ]


def infer_sources(
    classes: Mapping[str, Sequence[Clip]], labels: Sequence[str], timbres: Timbres, waste: Waste
) -> Inferred:
    """Among grouped clips, for those `labels`."""
    inferred = Inferred()
    unnamed = [label for label in labels if not all(map(has_speaker, classes[label]))]
    if not unnamed:
        return inferred
    sums = [timbres.of(clips).sum(0, np.float64) for clips in classes.values()]
    centre = np.sum(sums, 0).astype(np.float32) / np.float32(sum(map(len, classes.values())))
    for label in unnamed:
        clips = sorted(classes[label])
        own, groups = timbres.of(clips), [clip.group for clip in clips]
        seconds = np.array([clip.seconds for clip in clips])
        if is_one_source(own, seconds, groups):
            inferred.one_source.add(label)
            continue
        clusters = clusterings(voices(own, seconds, centre), groups)[-1]
        wasted = waste(label, np.bincount(clusters).tolist())
        if wasted is None or (wasted and len(clips) < FEWEST_CLIPS):
            # Most of its clips have something in common. What differs besides is still worth
            # keeping apart, where that costs nothing.
            inferred.one_source.add(label)
            finer = reversed(clusterings(voices(own, seconds, own.mean(0)), groups))
            free = (each for each in finer if waste(label, np.bincount(each).tolist()) == 0)
            clusters = next(free, np.arange(len(clips)))
        numbers = clusters.tolist()
        joined = Counter(number for number, _ in set(zip(numbers, groups, strict=True)))
        sources = {number: (label, number) for number, count in joined.items() if count > 1}
        inferred.sources |= {
            clip.clip: sources[n] for clip, n in zip(clips, numbers, strict=True) if n in sources
        }
    return inferred
