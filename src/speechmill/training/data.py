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
from speechmill.config.settings import Frontend
from speechmill.corpus.clips import Clip, Segment, hash_of_side
from speechmill.runtime.errors import DamagedFile
from speechmill.spectrogram.picture import Pixels, png_name
from speechmill.store.database import checksums_of, read_record
from speechmill.store.datum import datum_pixels
from speechmill.store.embeddings import read_embeddings
from speechmill.store.waveforms import SIDES, pair_key, read_waveform


class Clips:
    """One split's clips. `stores` has the folder of each shard's store, in order."""

    def __init__(
        self, rows: Sequence[Clip], labels: list[str], stores: Sequence[Path], frontend: Frontend
    ) -> None:
        self.rows, self.frontend = rows, frontend
        self.names = [row.clip for row in rows]
        ids = {label: number for number, label in enumerate(labels)}
        self.classes = np.array([ids.get(row.label, -1) for row in rows], dtype=np.int64)
        self._stores = [stores[int(row.shard)] for row in rows]

    def __len__(self) -> int:
        return len(self.names)

    def picture(self, index: int, view: int) -> Pixels:
        return datum_pixels(read_record(*self._record(index, view)))

    def waveform(self, index: int) -> Samples:
        return read_waveform(*self._record(index, 0))

    def samples(self, index: int) -> Samples:
        """The clip at its standard length."""
        return to_length(self.waveform(index), *self.frontend.lengths)

    def embeddings(self, index: int) -> NDArray[np.float32]:
        return read_embeddings(*self._record(index, 0)).copy()

    def records(self) -> list[tuple[Path, str]]:
        views = range(self.frontend.views if self.frontend.reads_pngs else 1)
        return [self._record(index, view) for index in range(len(self)) for view in views]

    def _record(self, index: int, view: int) -> tuple[Path, str]:
        name, frontend = self.names[index], self.frontend
        return self._stores[index], png_name(
            frontend.shows, name, view
        ) if frontend.reads_pngs else name


class LanguageData:
    """Training and validation clips, and no test clip. `start` is a model or an encoder."""

    def __init__(
        self,
        clips: Sequence[Clip],
        labels: list[str],
        stores: Sequence[Path],
        frontend: Frontend,
        start: Path | None = None,
    ) -> None:
        self.labels, self.frontend, self.start = labels, frontend, start
        self.train, self.val = (
            Clips([clip for clip in clips if clip.split == part], labels, stores, frontend)
            for part in ("train", "val")
        )

    def hashes(self) -> dict[str, str]:
        """Return a hash of each side's sounds and labels, as in `splits/summary.json`."""
        return {
            "train": hash_of_side(self.train.rows, "train"),
            "val": hash_of_side(self.val.rows, "val"),
        }

    def key(self, *settings: object) -> str:
        rows = [(part.names, part.classes.tolist()) for part in (self.train, self.val)]
        start = self.start and _weights_in(self.start)
        records = self.train.records() + self.val.records()
        return _key([*settings, self.frontend, self.labels, rows, start], records)


class PairData:
    """Training and validation segments, and no test utterance."""

    def __init__(
        self, segments: Sequence[Segment], stores: Sequence[Path], frontend: Frontend
    ) -> None:
        self.stores, self.frontend = stores, frontend
        self.train, self.val = (
            [segment for segment in segments if segment.split == part] for part in ("train", "val")
        )

    def samples(self, segment: Segment, side: str) -> Samples:
        whole = read_waveform(self.stores[int(segment.shard)], pair_key(segment.clip, side))
        return fill(whole[segment.start :], self.frontend.clip_samples)

    def hashes(self) -> dict[str, str]:
        """Return a hash of the names and the starts of each side's segments."""
        sides = {"train": self.train, "val": self.val}
        return {side: _key([(s.clip, s.start) for s in own], []) for side, own in sides.items()}

    def key(self, *settings: object) -> str:
        segments = self.train + self.val
        rows = [(segment.split, segment.clip, segment.start) for segment in segments]
        records = (
            (self.stores[int(s.shard)], pair_key(s.clip, x)) for s in segments for x in SIDES
        )
        return _key([*settings, self.frontend, rows], records)


def _weights_in(model: Path) -> list[int]:
    """The checksums of its tensors, which stay the same when a release adds to what a file says."""
    try:
        with ZipFile(model) as archive:
            return [entry.CRC for entry in archive.infolist() if "/data/" in entry.filename]
    except BadZipFile:
        raise DamagedFile(model, "it is not a whole model") from None


def _key(facts: object, records: Iterable[tuple[Path, str]]) -> str:
    """Names a checkpoint after all that decides training, whichever shards the records lie in."""
    keys: dict[Path, list[str]] = defaultdict(list)
    for store, key in records:
        keys[store].append(key)
    names = [name for own in keys.values() for name in own]
    values = np.frombuffer(b"".join(checksums_of(store, own) for store, own in keys.items()), "<u8")
    digest = xxh3_128(json.dumps(facts, default=vars).encode())
    digest.update(values[sorted(range(len(names)), key=names.__getitem__)].tobytes())
    return digest.hexdigest()[:16]
