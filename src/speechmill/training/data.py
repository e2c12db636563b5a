"""What networks are fed from: a split's rows and the stores that hold them. Needs no torch."""

import json
from collections import defaultdict
from collections.abc import Iterable, Sequence
from pathlib import Path
from zipfile import BadZipFile, ZipFile

import numpy as np
from numpy.typing import NDArray
from xxhash import xxh3_128

from speechmill.audio.samples import Samples, fill, to_length
from speechmill.config.settings import Frontend, Mixing
from speechmill.corpus.clips import Clip, Segment, hash_of_side
from speechmill.runtime.errors import DamagedFile
from speechmill.spectrogram.picture import Pixels, png_name
from speechmill.store.database import checksums_of, read_record
from speechmill.store.datum import datum_pixels
from speechmill.store.embeddings import read_embeddings
from speechmill.store.waveforms import SIDES, pair_key, read_waveform
from speechmill.training.sound_bank import SoundBank


class Clips:
    """One split's clips, with access to what is stored of each.

    `stores` has the folder of each shard's store, in order. `classes` has each clip's position in
    `labels`, or -1 if its label is not among them.
    """

    def __init__(
        self, rows: Sequence[Clip], labels: list[str], stores: Sequence[Path], frontend: Frontend
    ) -> None:
        self.rows = rows
        self.frontend = frontend
        self.names = [row.clip for row in rows]
        ids = {label: number for number, label in enumerate(labels)}
        self.classes = np.array([ids.get(row.label, -1) for row in rows], dtype=np.int64)
        self._stores = [stores[int(row.shard)] for row in rows]

    def __len__(self) -> int:
        return len(self.names)

    def picture(self, index: int, view: int) -> Pixels:
        """Return the stored spectrogram of one view of a clip."""
        return datum_pixels(read_record(*self._record(index, view)))

    def waveform(self, index: int) -> Samples:
        """Return a clip's samples as they are stored, however many there are."""
        return read_waveform(*self._record(index, 0))

    def samples(self, index: int) -> Samples:
        """Return a clip's samples, repeated or cut to the length that the network takes."""
        return to_length(self.waveform(index), *self.frontend.lengths)

    def embeddings(self, index: int) -> NDArray[np.float32]:
        """Return a clip's stored embeddings, as [views, features]."""
        return read_embeddings(*self._record(index, 0)).copy()

    def records(self) -> list[tuple[Path, str]]:
        """Return the store and the key of every record that these clips are read from."""
        views = range(self.frontend.views if self.frontend.reads_pngs else 1)
        return [self._record(index, view) for index in range(len(self)) for view in views]

    def _record(self, index: int, view: int) -> tuple[Path, str]:
        """Return the store and the key of a clip's record. Only pictures have one for each view."""
        key = self.names[index]
        if self.frontend.reads_pngs:
            key = png_name(self.frontend.shows, key, view)
        return self._stores[index], key


class LanguageData:
    """What a language model learns from: training and validation clips, and no test clip.

    `start` is the file of a model that training starts from, and `encoder` that of a pretrained
    encoder, if there is one.
    """

    def __init__(
        self,
        clips: Sequence[Clip],
        labels: list[str],
        stores: Sequence[Path],
        frontend: Frontend,
        start: Path | None = None,
        encoder: Path | None = None,
    ) -> None:
        self.labels = labels
        self.frontend = frontend
        self.start = start
        self.encoder = encoder
        train = [clip for clip in clips if clip.split == "train"]
        val = [clip for clip in clips if clip.split == "val"]
        self.train = Clips(train, labels, stores, frontend)
        self.val = Clips(val, labels, stores, frontend)

    def hashes(self) -> dict[str, str]:
        """Return a hash of each side's sounds and labels, as in `splits/summary.json`."""
        return {
            "train": hash_of_side(self.train.rows, "train"),
            "val": hash_of_side(self.val.rows, "val"),
        }

    def key(self, *settings: object) -> str:
        """Return a hash of this data and those settings, which names a training's checkpoint."""
        rows = [(part.names, part.classes.tolist()) for part in (self.train, self.val)]
        start = _weights_in(self.encoder) + _weights_in(self.start) or None
        records = self.train.records() + self.val.records()
        return _key([*settings, self.frontend, self.labels, rows, start], records)


class PairData:
    """What an enhancer learns from: training and validation segments, and no test utterance."""

    def __init__(
        self,
        segments: Sequence[Segment],
        stores: Sequence[Path],
        frontend: Frontend,
        start: Path | None = None,
        sounds: SoundBank | None = None,
        mixing: Mixing = Mixing(),
    ) -> None:
        self.start = start  # the file of a model that training starts from
        self.sounds = sounds or SoundBank()
        self.mixing = mixing
        self.stores = stores
        self.frontend = frontend
        self.train = [segment for segment in segments if segment.split == "train"]
        self.val = [segment for segment in segments if segment.split == "val"]

    def samples(self, segment: Segment, side: str) -> Samples:
        """Return one side of a segment, repeated if the utterance ends early."""
        whole = read_waveform(self.stores[int(segment.shard)], pair_key(segment.clip, side))
        return fill(whole[segment.start :], self.frontend.clip_samples)

    def hashes(self) -> dict[str, str]:
        """Return a hash of the names and the starts of each side's segments."""
        hashes = {}
        for side, segments in (("train", self.train), ("val", self.val)):
            starts = [(segment.clip, segment.start) for segment in segments]
            hashes[side] = _key(starts, records=[])
        return hashes

    def key(self, *settings: object) -> str:
        """Return a hash of this data and those settings, which names a training's checkpoint."""
        segments = self.train + self.val
        rows = [(segment.split, segment.clip, segment.start) for segment in segments]
        records = (
            (self.stores[int(segment.shard)], pair_key(segment.clip, side))
            for segment in segments
            for side in SIDES
        )
        facts = [*settings, self.frontend, rows, *_weights_in(self.start)]
        if self.sounds.identity:
            facts += [self.sounds.identity, self.mixing]
        return _key(facts, records)


def _weights_in(model: Path | None) -> list[int]:
    """Return the checksums of the tensors in a model's or an encoder's file, if there is one.

    Unlike a hash of the file, they stay the same when a release adds to what a file says.
    """
    if not model:
        return []
    try:
        with ZipFile(model) as archive:
            return [entry.CRC for entry in archive.infolist() if "/data/" in entry.filename]
    except BadZipFile:
        raise DamagedFile(model, "it is not a whole model") from None


def _key(facts: object, records: Iterable[tuple[Path, str]]) -> str:
    """Return a hash of the facts, and of the content of the records, each a store and a key.

    The records count in the order of their keys, so it does not matter which shards they lie in.
    """
    keys_by_store: dict[Path, list[str]] = defaultdict(list)
    for store, key in records:
        keys_by_store[store].append(key)
    all_keys = [key for keys in keys_by_store.values() for key in keys]
    packed = b"".join(checksums_of(store, keys) for store, keys in keys_by_store.items())
    checksums = np.frombuffer(packed, "<u8")
    in_key_order = sorted(range(len(all_keys)), key=all_keys.__getitem__)
    digest = xxh3_128(json.dumps(facts, default=vars).encode())
    digest.update(checksums[in_key_order].tobytes())
    return digest.hexdigest()[:16]
