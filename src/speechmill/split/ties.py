"""What ties clips into groups: what the corpus says of them, and what their sound shows."""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import compress, product
from typing import Any

import numpy as np

from speechmill.config.settings import SplitSettings
from speechmill.corpus.clips import Clip, has_speaker
from speechmill.prepare.connected import connect
from speechmill.prepare.traits import Timbres
from speechmill.split.sources import clusterings, is_one_source, voices

FEWEST_CLIPS = 10  # of a class, for its clusters to be worth losing clips over
# Takes a class and the sizes of its groups. Returns how many clips a split of them would waste, or
# None if they cannot be split.
Waste = Callable[[str, list[int]], int | None]


@dataclass
class Inferred:
    """The ties that come from the sound, beyond each clip's `copy_of`."""

    sources: dict[str, Any] = field(default_factory=dict)  # by clip: (class, cluster number)
    untied: set[str] = field(default_factory=set)  # clips whose `copy_of` is passed over
    one_source: set[str] = field(default_factory=set)  # classes that could not be kept apart

    def loosened(self, classes: Mapping[str, Sequence[Clip]]) -> Inferred | None:
        """Return the ties without these clips' sources, or else without their copies.

        Return None if they have neither, so that nothing is left to loosen.
        """
        label_of = {clip.clip: label for label, clips in classes.items() for clip in clips}
        if in_sources := label_of.keys() & self.sources.keys():
            kept = {name: self.sources[name] for name in self.sources if name not in in_sources}
            affected = {label_of[name] for name in in_sources}
            return Inferred(kept, self.untied, self.one_source | affected)
        copies = {clip.clip for clips in classes.values() for clip in clips if clip.copy_of}
        if tied := copies - self.untied:
            affected = {label_of[name] for name in tied}
            return Inferred(self.sources, self.untied | tied, self.one_source | affected)
        return None


def grouped(clips: Sequence[Clip], settings: SplitSettings, inferred: Inferred) -> list[Clip]:
    """Return the clips with `group` and `tied_by` filled in.

    A group is the clips that ties connect, even through others. It is named after its first clip.
    """
    keys = _tie_keys(clips, settings, inferred)
    numbers = connect(
        ((kind, key) for kind, key in zip(keys, row, strict=True) if key)
        for row in zip(*keys.values(), strict=True)
    )
    names: dict[int, str] = {}
    for clip, number in zip(clips, numbers, strict=True):
        names[number] = min(clip.clip, names.get(number, clip.clip))
    # The text for each combination of ties is made once, and not for every clip.
    tied_by = {}
    for present in product((False, True), repeat=len(keys)):
        tied_by[present] = " ".join(compress(keys, present))
    return [
        clip._replace(group=names[number], tied_by=tied_by[tuple(map(bool, row))])
        for clip, number, *row in zip(clips, numbers, *keys.values(), strict=True)
    ]


def _tie_keys(
    clips: Sequence[Clip], settings: SplitSettings, inferred: Inferred
) -> dict[str, list[Any]]:
    """Return each clip's key for each kind of tie. Clips with the same key are tied.

    The key is None where a clip has none, or shares it with no other clip.
    """
    keys: dict[str, list[Any]] = {"identical": [clip.sound_hash for clip in clips]}
    if settings.separate != "clips":
        keys["recording"] = [clip.file_hash for clip in clips]  # so a copy of a file is that file
        keys["copy"] = [None if clip.clip in inferred.untied else clip.copy_of for clip in clips]
    if settings.separate == "speakers":
        keys["speaker"] = [clip.speaker for clip in clips]
        keys["source"] = [inferred.sources.get(clip.clip) for clip in clips]
    for kind, column in keys.items():
        uses = Counter(column)
        keys[kind] = [key if key and uses[key] > 1 else None for key in column]
    return keys


def infer_sources(
    classes: Mapping[str, Sequence[Clip]], labels: Sequence[str], timbres: Timbres, waste: Waste
) -> Inferred:
    """Cluster the grouped clips of each class in `labels` by their sound, and return the ties.

    A class in which the corpus names every clip's speaker is left alone.
    """
    inferred = Inferred()
    unnamed = [label for label in labels if not all(map(has_speaker, classes[label]))]
    if not unnamed:
        return inferred
    sums = [timbres.of(clips).sum(0, np.float64) for clips in classes.values()]
    clip_count = sum(map(len, classes.values()))
    centre = np.sum(sums, 0).astype(np.float32) / np.float32(clip_count)
    for label in unnamed:
        clips = sorted(classes[label])
        sounds = timbres.of(clips)
        groups = [clip.group for clip in clips]
        seconds = np.array([clip.seconds for clip in clips])
        if is_one_source(sounds, seconds, groups):
            inferred.one_source.add(label)
            continue
        clusters = clusterings(voices(sounds, seconds, centre), groups)[-1]
        wasted = waste(label, np.bincount(clusters).tolist())
        if wasted is None or (wasted and len(clips) < FEWEST_CLIPS):
            # Most of its clips have something in common. What differs besides is still worth
            # keeping apart, where that costs nothing.
            inferred.one_source.add(label)
            clusters = np.arange(len(clips))  # no ties, unless a clustering wastes no clips
            within_class = voices(sounds, seconds, sounds.mean(0))
            for candidate in reversed(clusterings(within_class, groups)):
                if waste(label, np.bincount(candidate).tolist()) == 0:
                    clusters = candidate
                    break
        inferred.sources |= _sources_of(label, clips, clusters.tolist())
    return inferred


def _sources_of(label: str, clips: list[Clip], clusters: list[int]) -> dict[str, tuple[str, int]]:
    """Return the source of each clip of one class whose cluster joins several groups."""
    pairs = {(cluster, clip.group) for clip, cluster in zip(clips, clusters, strict=True)}
    group_counts = Counter(cluster for cluster, _ in pairs)
    sources = {cluster: (label, cluster) for cluster, count in group_counts.items() if count > 1}
    return {
        clip.clip: sources[cluster]
        for clip, cluster in zip(clips, clusters, strict=True)
        if cluster in sources
    }
