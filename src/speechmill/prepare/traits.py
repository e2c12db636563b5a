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
    """What is kept of one clip's sound: timbre to tell its source, and landmarks to find copies."""

    clip: str
    seconds: float
    timbre: Timbre
    landmarks: Landmarks


def traits_of(clip: str, samples: Samples, rate: int) -> Traits:
    """Compute the traits of the clip of that name, from its samples."""
    return Traits(
        clip, len(samples) / rate, timbre_of(samples, rate), find_landmarks(samples, rate)
    )


def write_traits(path: Path, traits: Sequence[Traits]) -> None:
    """Write a shard's traits to one .npz file.

    All clips' landmarks lie end to end in `frames` and `codes`; `counts` says how many each has.
    """
    landmarks = [row.landmarks for row in traits]
    # The empty arrays give the types, should the shard have no clips.
    frames = np.concatenate([np.zeros(0, np.uint16), *(marks.frames for marks in landmarks)])
    codes = np.concatenate([np.zeros(0, np.uint64), *(marks.codes for marks in landmarks)])
    with path.open("wb") as file:
        np.savez(
            file,
            clips=np.array([row.clip for row in traits], str),
            seconds=np.array([row.seconds for row in traits], np.float32),
            timbres=np.array([row.timbre for row in traits], np.float16).reshape(-1, SIZE),
            counts=np.array([len(marks.frames) for marks in landmarks], np.int32),
            frames=frames,
            codes=codes,
        )


def write_timbres(path: Path, timbres: Mapping[str, Timbre]) -> None:
    """Write a file of traits with only the clips' names and timbres, which `Timbres` reads."""
    values = np.array(list(timbres.values()), np.float16).reshape(-1, SIZE)
    with path.open("wb") as file:
        np.savez(file, clips=np.array(list(timbres), str), timbres=values)


def read_column(paths: Sequence[Path], name: str) -> NDArray[Any]:
    """Return one of the arrays that `write_traits` names, joined over all shards' files."""
    return np.concatenate(list(_parts(paths, name)))


def read_names(paths: Sequence[Path]) -> list[str]:
    """Return the clips' names from all shards' files, in the order of `read_column`."""
    return [name for part in _parts(paths, "clips") for name in part.tolist()]


class Timbres:
    """A table of clips' timbres, looked up by name."""

    def __init__(self, names: Sequence[str], values: NDArray[Any]) -> None:
        self._rows = {name: at for at, name in enumerate(names)}
        self._values = values

    @classmethod
    def read(cls, paths: Sequence[Path]) -> Timbres:
        """Read the timbres from all shards' files of traits."""
        return cls(read_names(paths), read_column(paths, "timbres"))

    def of(self, clips: Sequence[Clip]) -> NDArray[np.float32]:
        """Return the clips' timbres, a row for each."""
        return self._values[[self._rows[clip.clip] for clip in clips]].astype(np.float32)


def _parts(paths: Sequence[Path], name: str) -> Iterator[NDArray[Any]]:
    """Yield the array of that name from each file."""
    for path in paths:
        try:
            with np.load(path) as arrays:
                yield arrays[name]
        except BadZipFile, EOFError, KeyError, ValueError:
            raise DamagedFile(path, "it is not a whole file of traits") from None
