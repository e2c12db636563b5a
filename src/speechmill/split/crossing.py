"""Clusters voices across classes, for corpora in which unnamed people speak in several."""

from collections import Counter
from collections.abc import Iterator, Sequence

import numpy as np

from speechmill.corpus.clips import Clip, has_speaker
from speechmill.prepare.traits import Timbres
from speechmill.split.recurrence import evenly, recurrence
from speechmill.split.sources import clusterings, is_one_source, joined_to_nearest, voices
from speechmill.split.ties import Inferred

# The mean cosines at which clusters merge. They go lower than within a class, since here nearly
# every voice has other clips to leak to.
LIKENESSES = (0.8, 0.5, 0.35, 0.2)
MOST_SEARCHED = 100_000  # clips
ANY_CLASS = ""  # a source is named by its class and a number, and these belong to no one class


def sources_across_classes(clips: Sequence[Clip], timbres: Timbres) -> Iterator[Inferred]:
    """Yield ways to tie grouped clips by their sound, the one with the largest clusters first.

    Yield nothing if each voice keeps to one class, or if all the clips sound like one source.
    """
    clips = sorted(clip for clip in clips if not has_speaker(clip))
    if not _voices_cross(clips, timbres):
        return
    sounds = timbres.of(clips)
    groups = [clip.group for clip in clips]
    seconds = np.array([clip.seconds for clip in clips])
    if is_one_source(sounds, seconds, groups):
        return
    units = voices(sounds, seconds, sounds.mean(0))
    for clusters in reversed(clusterings(units, joined_to_nearest(units, groups), LIKENESSES)):
        numbers = clusters.tolist()
        sizes = Counter(numbers)
        sources = {
            clip.clip: (ANY_CLASS, number)
            for clip, number in zip(clips, numbers, strict=True)
            if sizes[number] > 1
        }
        yield Inferred(sources)


def _voices_cross(clips: Sequence[Clip], timbres: Timbres) -> bool:
    """Tell whether the voices of half the classes recur in the others, beyond known groups."""
    every_other = set(sorted({clip.label for clip in clips})[::2])
    first = [clip for clip in clips if clip.label in every_other]
    second = [clip for clip in clips if clip.label not in every_other]
    for ours, theirs in ((first, second), (second, first)):
        known = {clip.group for clip in theirs}
        tried = [clip for clip in ours if clip.group not in known]
        if recurrence(tried, evenly(theirs, MOST_SEARCHED), timbres).high:
            return True
    return False
