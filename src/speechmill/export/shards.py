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
ARROW_KINDS = {
    frozenset([bool]): "bool",
    frozenset([int]): "int64",
    frozenset([float]): "float64",
    frozenset([int, float]): "float64",
}

_reading, _reads = threading.Lock(), count(1)


class Item(NamedTuple):
    name: str
    wav: bytes
    samples: int
    label: int  # -1 for none of the classes
    about: dict[str, Any]
    own: dict[str, Any]  # the user's columns; None where the clip has no value


@dataclass
class Corpus:
    """What all the shards of an export share."""

    labels: Sequence[str]
    stores: Sequence[Path]
    columns: OwnColumns

    @cached_property
    def kinds(self) -> dict[str, str]:
        """The type that Arrow calls each of the user's columns. A mixed one is text."""
        kinds = {}
        for at, name in enumerate(self.columns.names):
            values = [row[at] for row in self.columns.values.values() if row[at] is not None]
            types = frozenset(map(type, values))
            too_large = int in types and any(type(v) is int and abs(v) > 2**53 for v in values)
            kinds[name] = "string" if too_large else ARROW_KINDS.get(types, "string")
        return kinds


@dataclass
class Shard:
    split: str
    number: int
    of: int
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
                if not next(_reads) % CLOSE_EVERY:
                    close_stores()
            wav = wav_bytes(samples, SPEECH_RATE)
            about, own = _about(clip), self.corpus.columns.of(clip)
            yield Item(clip.clip, wav, len(samples), ids.get(clip.label, -1), about, own)


def deal(clips: Sequence[Clip], split: str, corpus: Corpus, seed: int) -> list[Shard]:
    own = [clip for clip in clips if clip.split == split]
    own.sort(key=lambda clip: stable_hash(seed, "export", clip.clip))
    size = 2 * SPEECH_RATE * sum(clip.seconds for clip in own)
    shards = max(math.ceil(size / SHARD_BYTES), min(FEW_SHARDS, math.ceil(len(own) / FEW_CLIPS)))
    return [Shard(split, at, shards, own[at::shards], corpus) for at in range(shards)]


def _about(clip: Clip) -> dict[str, Any]:
    kept = "speaker clip file start seconds group file_hash".split()
    return {"language": clip.label} | {name: getattr(clip, name) for name in kept}
