"""The stored noises and rooms that training draws from. Only what is drawn is read."""

from collections.abc import Sequence
from itertools import chain, count
from pathlib import Path

import numpy as np

from speechmill.audio.samples import Samples, Tape
from speechmill.config.sampling import NOISE_BLOCK
from speechmill.corpus.clips import Sound
from speechmill.runtime.files import read_rows
from speechmill.store.noises import block_key
from speechmill.store.waveforms import read_waveform


class SoundBank:
    """The sounds that are stored for training. Each shard has one of `reports` and of `stores`."""

    def __init__(self, reports: Sequence[Path] = (), stores: Sequence[Path] = ()) -> None:
        stored = [
            (sound, store)
            for report, store in zip(reports, stores, strict=True)
            for sound in read_rows(report, Sound)
            if sound.blocks
        ]
        stored.sort(key=lambda own: own[0].content)  # so that names and shards change no draw
        self.noises = [own for own in stored if not own[0].is_room]
        self.rooms = [own for own in stored if own[0].is_room]
        self._ends = np.cumsum([sound.blocks for sound, _ in self.noises])

    @property
    def identity(self) -> list[tuple[str, str, str]]:
        """What tells this bank from any other."""
        return [(own.root, own.content, own.side) for own, _ in self.noises + self.rooms]

    @property
    def samples(self) -> int:
        """Roughly how many samples of noise it has."""
        return NOISE_BLOCK * int(self._ends[-1])

    def noise(self, length: int, rng: np.random.Generator) -> Samples:
        """Return `length` samples from a random place in all the noise. A short file is looped."""
        drawn = int(rng.integers(self._ends[-1]))
        at = int(self._ends.searchsorted(drawn, "right"))
        sound, store = self.noises[at]
        first = drawn - int(self._ends[at]) + sound.blocks
        blocks = (read_waveform(store, block_key(sound, n % sound.blocks)) for n in count(first))
        opening = next(blocks)
        tape = Tape(chain([opening[rng.integers(len(opening)) :]], blocks))
        return tape.read(length)

    def room(self, rng: np.random.Generator) -> Samples:
        """Return a random room's impulse response."""
        sound, store = self.rooms[rng.integers(len(self.rooms))]
        return read_waveform(store, block_key(sound, 0))
