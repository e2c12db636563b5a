"""Lists the noises and rooms to mix in, and holds some out for the test set.

Every choice goes by hashes of the files' contents, so one more file changes as little as it can.
"""

import posixpath
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np

from speechmill.audio.mix import TEST_SHARE
from speechmill.config.settings import PairSettings
from speechmill.config.whole import SOUNDS
from speechmill.corpus.clips import Sound
from speechmill.corpus.folder import Folder
from speechmill.corpus.scan import scan
from speechmill.runtime.errors import SpeechmillError
from speechmill.runtime.seeds import stable_hash

ENOUGH = 5  # folders or files, to hold some of them out
SCRAMBLE = np.uint64(0x9E3779B97F4A7C15)  # an odd number whose multiples look random


def read_sounds(
    settings: PairSettings, seed: int, output: str, memory: Path, *, mixes_tests: bool
) -> list[Sound]:
    """Return the noises and the rooms, each with its side. A file's copies have the same.

    Unless it `mixes_tests`, nothing needs to be held out. `memory` is a folder for hashes.
    """
    if settings.test_noise and not mixes_tests:
        raise SpeechmillError(
            "enhancement.test_noise: there is no clean test speech to mix it into; set "
            "enhancement.test_speakers, or test_clean without test_noisy"
        )
    # One of these folders may lie in another.
    skip = [output, *(getattr(settings, root) or "" for root in SOUNDS)]
    noises, test_noises, rooms = (
        _sounds_in(root, getattr(settings, root), skip, memory) for root in SOUNDS
    )
    if test_noises:
        unseen = {noise.content for noise in test_noises}
        noises = [own._replace(side="test") if own.content in unseen else own for own in noises]
        if noises and all(noise.side == "test" for noise in noises):
            raise SpeechmillError("enhancement.noise: all of it is in enhancement.test_noise too")
        noises += [noise._replace(side="test") for noise in test_noises]
    elif mixes_tests:
        noises = _with_some_held_out(noises, seed)
    return noises + (_with_some_held_out(rooms, seed) if mixes_tests else rooms)


def notes_on(sounds: Sequence[Sound]) -> Iterator[str]:
    """Yield what the test set's noises and rooms have in common with those of training."""
    for kind, is_room in (("noises", False), ("rooms", True)):
        sides = [sound.side for sound in sounds if sound.is_room == is_room]
        if "test" in sides:
            yield f"{sides.count('test')} of {len(sides)} {kind} are for the test set alone"
        elif "both" in sides:
            shared = "the same rooms" if is_room else "the last fifth of each"
            yield f"there are too few {kind} to hold some out, so the test set has {shared}"


class Lottery:
    """Some sounds, which every pair ranks in an order of its own.

    A new sound takes only the pairs that rank it first, and moves no other. This is known as
    rendezvous hashing.
    """

    def __init__(self, sounds: Sequence[Sound]) -> None:
        self.sounds = sounds
        self._hashes = np.array([stable_hash(sound.content) for sound in sounds], np.uint64)

    def ranked_by(self, ticket: int) -> Iterator[Sound]:
        """Yield the sounds in the order that a 64-bit number gives them."""
        scores = (self._hashes ^ np.uint64(ticket)) * SCRAMBLE
        scores = (scores ^ (scores >> np.uint64(32))) * SCRAMBLE
        yield self.sounds[scores.argmin()]  # nearly always the only one that is asked for
        yield from (self.sounds[at] for at in scores.argsort(kind="stable")[1:])


def _sounds_in(root: str, folder: str | None, skip: list[str], memory: Path) -> list[Sound]:
    """Return the recordings in the folder that the setting `root` names, if it names one."""
    if not folder:
        return []
    files = Folder(folder, skip=skip).audio
    if not files:
        raise SpeechmillError(f"enhancement.{root}: there is no audio in {folder}")
    scans = scan([f"{folder}/{file}" for file in files], memory / f"{root}-hashes.json")
    return [
        Sound(root, file, scanned.content, "train")
        for file, scanned in zip(files, scans, strict=True)
    ]


def _with_some_held_out(sounds: list[Sound], seed: int) -> list[Sound]:
    """Give a fifth of the sounds to the test set, or if they are too few, all to both sides.

    A folder usually holds one kind of noise or one room, so whole folders go if there are enough.
    """
    units = [posixpath.dirname(sound.file) for sound in sounds]
    if len(set(units)) < ENOUGH:
        units = [sound.content for sound in sounds]
    if len(set(units)) < ENOUGH:
        return [sound._replace(side="both") for sound in sounds]
    draws = {unit: stable_hash(seed, "held out", unit) / 2**64 for unit in units}
    # However the draws fall, the two lowest are held out, and at least half stay.
    in_order = sorted(draws, key=draws.__getitem__)
    below = [unit for unit in in_order[: len(in_order) // 2] if draws[unit] < TEST_SHARE]
    held_out = {*in_order[:2], *below}
    unseen = {own.content for own, unit in zip(sounds, units, strict=True) if unit in held_out}
    return [own._replace(side="test") if own.content in unseen else own for own in sounds]
