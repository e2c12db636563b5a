"""One split's clips, read from the store that a front end is fed from."""

from pathlib import Path

import numpy as np

from speechmill.audio.samples import Samples, fill
from speechmill.files import read_csv, read_lines
from speechmill.layout import Layout
from speechmill.settings import Frontend
from speechmill.spectrogram.picture import Pixels, png_name
from speechmill.store.database import read_record
from speechmill.store.datum import datum_pixels
from speechmill.store.waveforms import read_waveform


class Clips:
    def __init__(self, layout: Layout, part: str, frontend: Frontend) -> None:
        self.frontend = frontend
        self.labels = read_lines(layout.labels)
        ids = {label: number for number, label in enumerate(self.labels)}
        rows = read_csv(layout.split(part))
        self.names = [row["clip"] for row in rows]
        self.sources = [row["file"] for row in rows]
        self.classes = np.array([ids.get(row["label"], -1) for row in rows], dtype=np.int64)
        stores = {
            shard: layout.store(frontend.store, shard) for shard in {r["shard"] for r in rows}
        }
        self._stores = [stores[row["shard"]] for row in rows]
        self.files: list[Path] = [layout.split(part), layout.labels]
        self.files += [stores[shard] / "format.json" for shard in sorted(stores)]

    def __len__(self) -> int:
        return len(self.names)

    def picture(self, index: int, view: int) -> Pixels:
        name = png_name(self.frontend.shows, self.names[index], view)
        return datum_pixels(read_record(self._stores[index], name))

    def samples(self, index: int) -> Samples:
        """The clip at its standard length."""
        samples = read_waveform(self._stores[index], self.names[index])
        return fill(samples, self.frontend.clip_samples)
