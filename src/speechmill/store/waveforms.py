"""Waveform records: bare little-endian 16-bit samples."""

from pathlib import Path

import numpy as np

from speechmill.audio.samples import Samples
from speechmill.store.database import read_record

SIDES = ("noisy", "clean")


def waveform_record(samples: Samples) -> bytes:
    """Return the record that stores these samples."""
    return samples.astype("<i2", copy=False).tobytes()


def read_waveform(store: Path, key: str) -> Samples:
    """Return the samples stored under `key`: a clip's name, or a `pair_key`."""
    return np.frombuffer(read_record(store, key), "<i2")


def pair_key(name: str, side: str) -> str:
    """Return the key of a pair's waveform. `side` is one of `SIDES`, or "dry"."""
    return f"{name}/{side}"
