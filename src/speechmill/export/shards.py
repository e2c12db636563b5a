"""Deals a split's clips into shuffled shards, and gives each clip as a WAV with its description."""

import math
import threading
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import cached_property, partial
from importlib import import_module
from itertools import count
from pathlib import Path
from typing import Any, ClassVar, NamedTuple

from speechmill.audio.samples import Samples, wav_bytes
from speechmill.config.sampling import SPEECH_RATE
from speechmill.corpus.clips import PARTS, Clip
from speechmill.pairs.table import PairRow
from speechmill.prepare.own_columns import OwnColumns
from speechmill.runtime.seeds import stable_hash
from speechmill.store.database import close_stores
from speechmill.store.waveforms import SIDES, pair_key, read_waveform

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
    """One clip or pair, ready to be written in any format."""

    name: str
    wavs: dict[str, bytes]  # by the names in its corpus's `sounds`
    samples: int
    label: int | None  # -1 for none of the classes, and None for a pair
    about: dict[str, Any]  # what every export says of a clip
    columns: dict[str, Any]  # the user's; None where the clip has no value


@dataclass
class Corpus:
    """What all the shards of an export of clips share."""

    # The names of an item's WAVs, and the Arrow type of each thing that is said `about` it.
    sounds: ClassVar[tuple[str, ...]] = ("audio",)
    about: ClassVar[dict[str, str]] = {
        **dict.fromkeys(["language", "speaker", "clip", "file"], "string"),
        **dict.fromkeys(["start", "seconds"], "float64"),
        **dict.fromkeys(["group", "file_hash"], "string"),
    }

    labels: Sequence[str]
    stores: Sequence[Path]
    columns: OwnColumns

    def item(self, row: Any) -> Item:
        """Read the item for a row of `clips.csv`."""
        samples = self.read(row.shard, row.clip)
        cells = row._asdict() | {"language": row.label}
        about = {name: cells[name] for name in self.about}
        wavs = {"audio": wav_bytes(samples, SPEECH_RATE)}
        label = self._ids.get(row.label, -1)
        return Item(row.clip, wavs, len(samples), label, about, self.columns.of(row.recording))

    def read(self, shard: str, key: str) -> Samples:
        """Return stored samples. Threads may call this at once."""
        with _reading:  # they share the open stores
            samples = read_waveform(self.stores[int(shard)], key)
            if next(_reads) % CLOSE_EVERY == 0:
                close_stores()
        return samples

    @cached_property
    def _ids(self) -> dict[str, int]:
        return {label: number for number, label in enumerate(self.labels)}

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


class PairCorpus(Corpus):
    """What all the shards of an export of pairs share. It has no labels."""

    sounds = SIDES
    about = {  # noqa: RUF012
        **dict.fromkeys(["clip", "file", "speaker"], "string"),
        "seconds": "float64",
        **dict.fromkeys(["noise", "offset", "snr", "rir"], "string"),
    }

    def item(self, row: Any) -> Item:
        """Read the item for a row of `pairs.csv`."""
        sides = {side: self.read(row.shard, pair_key(row.clip, side)) for side in SIDES}
        wavs = {side: wav_bytes(samples, SPEECH_RATE) for side, samples in sides.items()}
        about = {name: getattr(row, name) for name in self.about}
        return Item(row.clip, wavs, len(sides["clean"]), None, about, self.columns.of(row.clip))


@dataclass
class Shard:
    """The clips of one exported file. Iterating reads each from its store, as an `Item`."""

    split: str
    number: int
    of: int  # how many shards the split has
    clips: Sequence[Clip | PairRow]
    corpus: Corpus

    @property
    def name(self) -> str:
        return f"{SPLIT_NAMES[self.split]}-{self.number:05d}-of-{self.of:05d}"

    def __iter__(self) -> Iterator[Item]:
        return map(self.corpus.item, self.clips)


def deal(clips: Sequence[Clip | PairRow], split: str, corpus: Corpus, seed: int) -> list[Shard]:
    """Shuffle the clips of one split, and deal them into shards of about `SHARD_BYTES` at most."""
    chosen = [clip for clip in clips if clip.split == split]
    chosen.sort(key=lambda clip: stable_hash(seed, "export", clip.clip))
    seconds = len(corpus.sounds) * sum(clip.seconds for clip in chosen)
    size = 2 * SPEECH_RATE * seconds  # a sample takes two bytes
    for_size = math.ceil(size / SHARD_BYTES)
    for_workers = min(FEW_SHARDS, math.ceil(len(chosen) / FEW_CLIPS))
    shards = max(for_size, for_workers)
    return [Shard(split, at, shards, chosen[at::shards], corpus) for at in range(shards)]


def write_shards(
    folder: Path, form: str, rows: Sequence[Clip | PairRow], corpus: Corpus, seed: int, threads: int
) -> None:
    """Make a folder with the shards of every split. `form` names a module of this package."""
    write_shard = import_module(f"speechmill.export.{form}").write_shard
    shards = [shard for split in PARTS for shard in deal(rows, split, corpus, seed)]
    folder.mkdir()
    with ThreadPoolExecutor(threads) as pool:
        list(pool.map(partial(write_shard, folder), shards))
