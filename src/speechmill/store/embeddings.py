"""Embedding records: little-endian 32-bit floats, a row for each view of a clip."""

from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from speechmill.store.database import read_record

VIEWS = ("clean", "degraded")


def embeddings_record(rows: NDArray[np.floating]) -> bytes:
    """Return the record for a clip's embeddings, given a row for each of `VIEWS`."""
    return rows.astype("<f4", copy=False).tobytes()


def read_embeddings(store: Path, clip: str) -> NDArray[np.float32]:
    """Return a clip's embeddings, with a row for each of `VIEWS`."""
    return np.frombuffer(read_record(store, clip), "<f4").reshape(len(VIEWS), -1)
