"""Deals a split's clips into shuffled shards, and gives each clip as a WAV with its description."""

import math
import threading
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import count
from pathlib import Path
from typing import Any, NamedTuple

from speechmill.audio.samples import wav_bytes
from speechmill.config.sampling import SPEECH_RATE
from speechmill.corpus.clips import Clip
from speechmill.prepare.own_columns import OwnColumns
from speechmill.runtime.seeds import stable_hash
from speechmill.store.database import close_stores
from speechmill.store.waveforms import read_waveform

SHARD_BYTES = 500e6
# A small split still gets a few shards, since a loader's workers take whole ones.
FEW_SHARDS, FEW_CLIPS = 8, 128
CLOSE_EVERY = 64  # clips; or every page that was read would count as this job's memory
SPLIT_NAMES = {"train": "train", "val": "validation", "test": "test"}  # as Hugging Face has them
ARROW_KINDS = {  # by the Python types of a column's values
    frozenset([bool]): "bool",
    frozenset([int]): "int64",
    frozenset([float]): "float64",
    frozenset([int, float]): "float64",
}

_reading = threading.Lock()
_reads = count(1)


class Item(NamedTuple):
    """One clip, ready to be written in any format."""

    name: str
    wav: bytes
    samples: int
    label: int  # -1 for none of the classes
    about: dict[str, Any]  # what every export says of a clip
    columns: dict[str, Any]  # the user's; None where the clip has no value


@dataclass
class Corpus:
    """What all the shards of an export share."""

    labels: Sequence[str]
    stores: Sequence[Path]
    columns: OwnColumns

    @cached_property
    def kinds(self) -> dict[str, str]:
        """The name of the Arrow type of each of the user's columns. A mixed one is text."""
        kinds = {}
        for at, name in enumerate(self.columns.names):
            values = [row[at] for row in self.columns.values.values() if row[at] is not None]
            types = frozenset(map(type, values))
            too_large = int in types and any(  # for a float to hold exactly
                type(value) is int and abs(value) > 2**53 for value in values
            )
            kinds[name] = "string" if too_large else ARROW_KINDS.get(types, "string")
        return kinds


@dataclass
class Shard:
    """The clips of one exported file. Iterating reads each from its store, as an `Item`."""

    split: str
    number: int
    of: int  # how many shards the split has
    clips: Sequence[Clip]
    corpus: Corpus

    @property
    def name(self) -> str:
        return f"{SPLIT_NAMES[self.split]}-{self.number:05d}-of-{self.of:05d}"

    def __iter__(self) -> Iterator[Item]:
        ids = {label: number for number, label in enumerate(self.corpus.labels)}
        for clip in self.clips:
            with _reading:  # threads share the open stores
                samples = read_waveform(self.corpus.stores[int(clip.shard)], clip.clip)
                if next(_reads) % CLOSE_EVERY == 0:
                    close_stores()
            wav = wav_bytes(samples, SPEECH_RATE)
            label = ids.get(clip.label, -1)
            columns = self.corpus.columns.of(clip)
            yield Item(clip.clip, wav, len(samples), label, _about(clip), columns)


def deal(clips: Sequence[Clip], split: str, corpus: Corpus, seed: int) -> list[Shard]:
    """Shuffle the clips of one split, and deal them into shards of about `SHARD_BYTES` at most."""
    chosen = [clip for clip in clips if clip.split == split]
    chosen.sort(key=lambda clip: stable_hash(seed, "export", clip.clip))
    size = 2 * SPEECH_RATE * sum(clip.seconds for clip in chosen)  # a sample takes two bytes
    for_size = math.ceil(size / SHARD_BYTES)
    for_workers = min(FEW_SHARDS, math.ceil(len(chosen) / FEW_CLIPS))
    shards = max(for_size, for_workers)
    return [Shard(split, at, shards, chosen[at::shards], corpus) for at in range(shards)]


def _about(clip: Clip) -> dict[str, Any]:
    """Return what every export says of a clip, beside the user's columns."""
    kept = "speaker clip file start seconds group file_hash".split()
    return {"language": clip.label} | {name: getattr(clip, name) for name in kept}
