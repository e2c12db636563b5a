"""What decoding keeps of each clip's sound, so that clips can be compared without their audio."""

from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple
from zipfile import BadZipFile

import numpy as np
from numpy.typing import NDArray

from speechmill.audio.landmarks import Landmarks, find_landmarks
from speechmill.audio.samples import Samples
from speechmill.audio.timbre import SIZE, Timbre, timbre_of
from speechmill.corpus.clips import Clip
from speechmill.runtime.errors import DamagedFile


class Traits(NamedTuple):
    clip: str
    seconds: float
    timbre: Timbre
    landmarks: Landmarks


def traits_of(clip: str, samples: Samples, rate: int) -> Traits:
    return Traits(
        clip, len(samples) / rate, timbre_of(samples, rate), find_landmarks(samples, rate)
    )


def write_traits(path: Path, traits: Sequence[Traits]) -> None:
    """A shard's, in one file."""
    marks = [own.landmarks for own in traits]
    with path.open("wb") as file:
        np.savez(
            file,
            clips=np.array([own.clip for own in traits], str),
            seconds=np.array([own.seconds for own in traits], np.float32),
            timbres=np.array([own.timbre for own in traits], np.float16).reshape(-1, SIZE),
            counts=np.array([len(own.frames) for own in marks], np.int32),
            frames=np.concatenate([np.zeros(0, np.uint16), *(own.frames for own in marks)]),
            codes=np.concatenate([np.zeros(0, np.uint64), *(own.codes for own in marks)]),
        )


def write_timbres(path: Path, timbres: Mapping[str, Timbre]) -> None:
    """Write only what `Timbres` reads."""
    values = np.array(list(timbres.values()), np.float16).reshape(-1, SIZE)
    with path.open("wb") as file:
        np.savez(file, clips=np.array(list(timbres), str), timbres=values)


def read_column(paths: Sequence[Path], name: str) -> NDArray[Any]:
    """One of those arrays, over all shards."""
    return np.concatenate(list(_parts(paths, name)))


def read_names(paths: Sequence[Path]) -> list[str]:
    return [name for part in _parts(paths, "clips") for name in part.tolist()]


class Timbres:
    """Looks clips' timbres up by name."""

    def __init__(self, names: Sequence[str], values: NDArray[Any]) -> None:
        self._rows, self._values = {name: at for at, name in enumerate(names)}, values

    @classmethod
    def read(cls, paths: Sequence[Path]) -> Timbres:
        return cls(read_names(paths), read_column(paths, "timbres"))

    def of(self, clips: Sequence[Clip]) -> NDArray[np.float32]:
        return self._values[[self._rows[clip.clip] for clip in clips]].astype(np.float32)


def _parts(paths: Sequence[Path], name: str) -> Iterator[NDArray[Any]]:
    for path in paths:
        try:
            with np.load(path) as arrays:
                yield arrays[name]
        except BadZipFile, EOFError, KeyError, ValueError:
            raise DamagedFile(path, "it is not a whole file of traits") from None
