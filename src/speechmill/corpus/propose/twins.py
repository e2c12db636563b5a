"""Finds folders that hold the same speech under the same names, and tells which is clean."""

import os
from collections import defaultdict
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from statistics import median
from typing import NamedTuple

import numpy as np

from speechmill.audio.align import hold_the_same_speech
from speechmill.audio.decode import AudioFile
from speechmill.audio.given import InMemory, Media
from speechmill.audio.measure import frame_levels
from speechmill.audio.samples import Samples
from speechmill.config.sampling import SPEECH_RATE
from speechmill.corpus.archives import format_of
from speechmill.corpus.archives.names import unpacked_path
from speechmill.corpus.folder import Folder
from speechmill.corpus.propose.pair_names import side_named
from speechmill.corpus.suffixes import stem, without_suffix
from speechmill.runtime.errors import UnusableAudio

DEEPEST = 4  # levels of folders
HEARD = 5  # files of each folder that are listened to
SECONDS = 20  # of each of those files
Files = Mapping[str, tuple[Folder, str]]  # one folder's recordings, by what their paths share


class Twins(NamedTuple):
    """The names of folders that hold the same speech: one clean, and the others noisy."""

    clean: str
    noisy: list[str]
    is_sure: bool  # that the clean one is not among the others


def twin_folders(folder: Folder) -> tuple[int, Twins] | None:
    """Return the level of the folders that are versions of one another, and their names."""
    if len(set(map(stem, folder.audio))) > 0.7 * len(folder.audio):  # too few names repeat
        return None
    paths = {without_suffix(unpacked_path(file)): file for file in folder.audio}
    for level in range(DEEPEST):
        versions: dict[str, dict[str, tuple[Folder, str]]] = defaultdict(dict)
        for path, file in paths.items():
            names = path.split("/")
            if len(names) > level + 1:
                version = names.pop(level)
                versions[version]["/".join(names)] = folder, file
        covers_most_files = sum(map(len, versions.values())) > 0.8 * len(paths)
        if not covers_most_files:
            continue
        if twins := as_twins(versions):
            return level, twins
    return None


def as_twins(versions: Mapping[str, Files]) -> Twins | None:
    """Sort folders into a clean one and noisy ones, if they all hold the same speech."""
    if len(versions) < 2:
        return None
    shared = sorted(set.intersection(*map(set, versions.values())))
    if len(shared) < 0.6 * max(map(len, versions.values())):
        return None
    floors: dict[str, list[float]] = defaultdict(list)
    tried = shared[:: len(shared) // HEARD + 1]
    for key in tried:
        same_recording = {name: files[key] for name, files in versions.items()}
        with suppress(UnusableAudio):
            for name, floor in _noise_floors(same_recording).items():
                floors[name].append(floor)
    with_same_speech = max(map(len, floors.values()), default=0)
    if 2 * with_same_speech <= len(tried):
        return None
    levels = {name: median(measured) for name, measured in floors.items()}
    if max(levels.values()) == min(levels.values()):  # they are copies
        return None
    rank = {"clean": 0, "": 1, "noisy": 2}  # by what a folder's name says; "" if it says neither
    clean, *noisy = sorted(levels, key=lambda name: (rank[side_named(name)], levels[name]))
    runner_up = noisy[0]
    sure_by_name = side_named(clean) != side_named(runner_up)
    sure_by_sound = levels[runner_up] > levels[clean] + 1  # dB
    return Twins(clean, sorted(noisy), sure_by_name or sure_by_sound)


def samples_of(folder: Folder, file: str) -> Samples:
    """Return the start of a recording, which may lie in an archive."""
    media: Media = Path(folder.root, file)
    if packed := folder.packed.get(file):
        archive = os.path.join(folder.root, packed.archive)
        member = packed.member
        with format_of(archive).reader(archive) as read:
            media = InMemory(file, read(member.position, member.size, member.content))
    return AudioFile(media, rate=SPEECH_RATE).read(SECONDS)


def _noise_floors(files: Files) -> dict[str, float]:
    """Return how loud the pauses of each version are, in dB; or nothing, if the speech differs."""
    floors = {}
    first: Samples | None = None
    for name, (folder, file) in files.items():
        samples = samples_of(folder, file)
        if first is None:
            first = samples
        elif not hold_the_same_speech(samples, first):
            return {}
        pauses, speech = np.percentile(frame_levels(samples, 512), [10, 95]) + 1
        floors[name] = float(20 * np.log10(pauses / speech))
    return floors
