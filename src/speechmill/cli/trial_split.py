"""Tries a corpus's split for `init`, to tell which classes the run will set aside.

That turns on a few clips more or less, so small classes are decoded as the run would decode them.
Stand-ins do for the others.
"""

from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from tempfile import TemporaryDirectory

from speechmill.config.sampling import SPEECH_RATE
from speechmill.config.settings import SplitSettings
from speechmill.config.whole import Config
from speechmill.corpus.clips import Clip
from speechmill.corpus.listed import Roots
from speechmill.corpus.names import nth_clip
from speechmill.corpus.recording import Recording
from speechmill.prepare.decoding import Decoder
from speechmill.prepare.screen import screen
from speechmill.prepare.shards import deal_recordings
from speechmill.prepare.traits import write_traits
from speechmill.runtime.errors import Question, SpeechmillError
from speechmill.split.copies import find_copies
from speechmill.split.small_classes import FEW_CLIPS, divide_classes

MOST_DECODED = 600  # clips, which take a few seconds


def classes_set_aside(
    rows: Sequence[Recording], counts: Sequence[int], roots: Roots, config: Config
) -> dict[str, str]:
    """Return the classes that the run will set aside, each with its count of clips as text.

    `counts` has an estimate of each recording's clips. A class that was not decoded has "about"
    before its count.
    """
    small = _small_classes(rows, counts)
    wanted = [row for row in rows if row.label in small and row.split != "test"]
    clips = _decoded(wanted, roots, config) if wanted else []
    if len({clip.recording for clip in clips}) < len(wanted) / 2:
        # Most gave no clip. That says nothing of the split, and the run will say why they failed.
        clips = []
        small = set()
    for row, count in zip(rows, counts, strict=True):
        if row.label not in small or row.split == "test":
            clips += _stand_ins(row, count)
    try:
        split = divide_classes(clips, SplitSettings(train_per_class="all"), "auto", seed=0)
    except SpeechmillError as problem:
        raise Question(str(problem)) from None
    return {
        label: str(count) if label in small else f"about {count}"
        for label, count in split.set_aside.items()
    }


def every_class_splits(rows: Sequence[Recording]) -> bool:
    """Tell whether each class has speakers enough for training and validation."""
    clips = [clip for row in rows for clip in _stand_ins(row, 1)]
    try:
        return not divide_classes(clips, SplitSettings("all"), 1, seed=0).set_aside
    except SpeechmillError:
        return False


def _small_classes(rows: Sequence[Recording], counts: Sequence[int]) -> set[str]:
    """Return the smallest classes, as many as are quick to decode, or none if all are safe."""
    sizes: Counter[str] = Counter()
    for row, count in zip(rows, counts, strict=True):
        if row.split != "test":
            sizes[row.label] += count
    if min(sizes.values()) >= 3 * FEW_CLIPS:
        return set()
    chosen = set()
    total = 0
    for label, size in reversed(sizes.most_common()):
        total += size
        if total <= MOST_DECODED:
            chosen.add(label)
    return chosen


def _decoded(rows: list[Recording], roots: Roots, config: Config) -> list[Clip]:
    """Decode and screen the recordings as the run would, and return the usable clips."""
    with TemporaryDirectory() as scratch:
        hashes = Path(scratch, "hashes.json")
        traits = Path(scratch, "traits.npz")
        try:
            [shard] = deal_recordings(rows, roots, config.audio.clip_seconds, hashes, lambda _: 1)
        except SpeechmillError:  # none of them can be read
            return []
        places = {name: str(folder.root) for name, folder in roots.items()}
        decoder = Decoder(shard.entries, places, config.audio, SPEECH_RATE)
        for _ in decoder:
            continue  # only its report and its traits are wanted
        write_traits(traits, decoder.traits)
        shared = find_copies([traits])
    screened = screen(rows, [decoder.report], shared.copies, common=set(shared.common))
    return [clip for clip in screened if not clip.split]  # screening left these usable


def _stand_ins(row: Recording, count: int) -> list[Clip]:
    """Make up `count` distinct clips of a recording, without decoding it."""
    names = [nth_clip(row.name, number + 1) for number in range(count)]
    return [
        Clip(
            name,
            row.file,
            label=row.label,
            speaker=row.speaker,
            given_split=row.split,
            file_hash=f"{row.root}/{row.file}",
            sound_hash=name,
        )
        for name in names
    ]
