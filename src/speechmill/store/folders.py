"""Folders of WAVs or PNGs. Each lists its own contents, so that a change to them is noticed."""

import os
from collections.abc import Iterable
from pathlib import Path

from speechmill.audio.measure import sound_hash
from speechmill.audio.samples import Samples, read_wav, write_wav
from speechmill.runtime.contents import CHECKSUMS, read_contents
from speechmill.runtime.errors import DamagedFile
from speechmill.runtime.files import read_json, write_json


def write_wavs(folder: Path, clips: Iterable[tuple[str, Samples]], rate: int) -> None:
    """Make a folder with a WAV for each (name, samples), and a file of their checksums."""
    folder.mkdir()
    checksums = {}
    for name, samples in clips:
        write_wav(folder / f"{name}.wav", [samples], rate)
        checksums[name] = sound_hash(samples)
    write_json(folder / CHECKSUMS, checksums)


class WavFolder:
    """A folder with a WAV for each clip. Reads are checked against its checksums, if any."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.clips = [path.stem for path in files_in(folder, ".wav")]
        self._checksums = read_json(folder / CHECKSUMS) if (folder / CHECKSUMS).exists() else {}

    def read(self, clip: str) -> Samples:
        """Return a clip's samples, or raise `DamagedFile` if they have changed."""
        path = self.folder / f"{clip}.wav"
        samples = read_wav(path)
        if self._checksums and self._checksums[clip] != sound_hash(samples):
            raise DamagedFile(path, "its samples are not those that were written")
        return samples


def files_in(folder: Path, suffix: str) -> list[Path]:
    """Return the files with that suffix that speechmill wrote to a folder, sorted by name.

    In a folder that another program made, all such files count. Raises `DamagedFile` if one that
    was written is missing.
    """
    present = set(os.listdir(folder))
    expected = read_contents(folder) or present
    names = sorted(name for name in expected if name.endswith(suffix))
    if missing := set(names) - present:
        raise DamagedFile(folder, f"{min(missing)} is missing")
    return [folder / name for name in names]
