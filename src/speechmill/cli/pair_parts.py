"""Tells an enhancement corpus from a language corpus, and finds its parts."""

import os
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from speechmill.config.sampling import SPEECH_RATE
from speechmill.corpus.archives.names import as_unpacked, unpacked_path
from speechmill.corpus.folder import Folder
from speechmill.corpus.pattern import escaped, literal
from speechmill.corpus.propose.pair_names import speaker_in_name
from speechmill.corpus.propose.parts import Section
from speechmill.corpus.propose.twins import Twins, as_twins, samples_of, twin_folders
from speechmill.corpus.questions import ask
from speechmill.corpus.sides import split_named
from speechmill.corpus.suffixes import stem, without_suffix
from speechmill.corpus.tables.text import AUDIO_NAME, first_words
from speechmill.corpus.words import words
from speechmill.pairs.published import published_settings
from speechmill.runtime.errors import SpeechmillError, UnusableAudio

NOISE_WORDS = {"noise", "noises", "musan", "demand"}
HEARD = 12  # recordings of a folder, to tell whether it holds speech


def find_pair_parts(roots: Sequence[Path], section: Section, *, is_known: bool = False) -> bool:
    """Fill in the `enhancement` section, and return whether the folders are such a corpus.

    With `is_known`, they are one, whatever they look like.
    """
    folders = list(map(_opened, roots))
    if len(roots) == 2 and _find_two_sides(roots, folders, section):
        return True
    if len(roots) > 1:
        if any(map(_is_named_for_enhancement, folders)):
            raise SpeechmillError(
                "a corpus for enhancement takes a config of its own; name it alone"
            )
        return False
    [root], [folder] = roots, folders
    if row := published_settings(folder):
        section |= {"root": str(root)} | row
    elif _is_named_for_enhancement(folder) or (is_known and _pair_lists(folder)):
        _find_named_parts(root, folder, section)
    elif found := twin_folders(folder):
        _write_twins(root, folder, *found, section)
    elif is_known:
        _find_named_parts(root, folder, section)
    return bool(section)


def _opened(root: Path) -> Folder:
    folder = Folder(os.path.abspath(root), sampled=True)
    if not (folder.audio or folder.has_unlisted_clips or folder.named("wav.scp")):
        folder.open_archives()
    return folder


def _is_named_for_enhancement(folder: Folder) -> bool:
    """Tell whether nearly all the audio lies in folders of clean speech, noisy speech or noise."""
    sizes = Counter(as_unpacked(file.rpartition("/")[0]) for file in folder.audio)
    if {place.partition("/")[0].casefold() for place in sizes} == {"speech", "noise"}:
        return True
    said = {place: set(words(place)) & {"clean", "noisy", "noise"} for place in sizes}
    named = sum(size for place, size in sizes.items() if said[place])
    return named > 0.8 * sizes.total() and len(set().union(*said.values())) > 1


def _find_named_parts(root: Path, folder: Folder, section: Section) -> None:
    tops = {file.partition("/")[0] for file in folder.audio if file not in folder.packed}
    by_name = {top.lower().replace("speech", "clean"): str(root / top) for top in tops}
    if lists := {split_named(stem(file)): str(root / file) for file in _pair_lists(folder)}:
        keys = {"train": "pairs", "test": "test_pairs"}
        section |= {key: lists[side] for side, key in keys.items() if side in lists}
    elif tops and by_name.keys() <= {"clean", "noisy", "noise"}:
        section |= {key: by_name[key] for key in ("clean", "noisy", "noise") if key in by_name}
    else:
        section["root"] = str(root)
        if noises := sorted(top for top in tops if "noise" in words(top)):
            section["noise"] = str(root / min(noises, key=lambda name: split_named(name) == "test"))


def _pair_lists(folder: Folder) -> list[str]:
    """Return the lists that are named after a training or test set, and have two files a line."""
    loose = (file for file in folder.others if file not in folder.packed_others)
    named = [file for file in loose if split_named(stem(file)) in ("train", "test")]
    lines = {file: first_words(folder.document(file)).strip().splitlines()[:2] for file in named}
    found = [f for f in named if lines[f] and len(AUDIO_NAME.findall(lines[f][-1])) == 2]
    return found if "train" in map(split_named, map(stem, found)) else []


def _find_two_sides(roots: Sequence[Path], folders: list[Folder], section: Section) -> bool:
    """Two folders may be clean speech and noisy speech, or speech and noise to mix into it."""
    versions = {
        folder.root.name if roots[0].name != roots[1].name else str(root): {
            without_suffix(unpacked_path(file)): (folder, file) for file in folder.audio
        }
        for root, folder in zip(roots, folders, strict=True)
    }
    if not all(versions.values()):
        return False
    if twins := as_twins(versions):
        paths = dict(zip(versions, map(str, roots), strict=True))
        section |= {"clean": paths[twins.clean], "noisy": paths[twins.noisy[0]]}
        _require_certainty(twins, "enhancement.clean", section["clean"])
        return True
    is_noise = [not NOISE_WORDS.isdisjoint(words(folder.root.name)) for folder in folders]
    if not any(is_noise):
        is_noise = list(map(_holds_no_speech, folders))
    if is_noise.count(True) == 1:
        section |= {"clean": str(roots[is_noise.index(False)])}
        section |= {"noise": str(roots[is_noise.index(True)])}
    return bool(section)


def _holds_no_speech(folder: Folder) -> bool:
    """Listen to a few recordings, if the speech detector is installed."""
    verdicts = []
    with suppress(ModuleNotFoundError, SpeechmillError):
        import torch

        from speechmill.networks.speech import SpeechDetector

        detector = SpeechDetector(SPEECH_RATE)
        for file in folder.audio[:: len(folder.audio) // HEARD + 1]:
            with suppress(UnusableAudio), torch.inference_mode():
                if len(samples := samples_of(folder, file)) >= SPEECH_RATE:
                    verdicts.append(bool(detector(torch.tensor(samples).float()) > 0))
    return sum(verdicts) < len(verdicts) / 3


def _write_twins(root: Path, folder: Folder, level: int, twins: Twins, section: Section) -> None:
    """Describe folders, at some level below the root, that hold the same speech."""
    if level == 0 and len(twins.noisy) == 1 and not folder.packed:
        section |= {"clean": str(root / twins.clean), "noisy": str(root / twins.noisy[0])}
        _require_certainty(twins, "enhancement.clean", section["clean"])
        return
    paths = [unpacked_path(file).split("/") for file in folder.audio]
    paths = [names for names in paths if names[level:-1][:1] == [twins.clean]]
    levels: list[str] = []
    for at in range(min(map(len, paths)) - 1):
        levels.append(_wildcard_for({names[at] for names in paths}, above=levels))
    name = "{name}"
    if "{speaker}" not in levels and all(speaker_in_name(names[-1]) for names in paths):
        name = "{speaker,[^/_-]+}{name}"
    conditions = f"{{condition,{'|'.join(map(escaped, twins.noisy))}}}"
    noisy = conditions if len(twins.noisy) > 1 else literal(twins.noisy[0])
    pattern = {
        side: "/".join([*levels[:level], own, *levels[level + 1 :], name])
        for side, own in (("clean", literal(twins.clean)), ("noisy", noisy))
    }
    section |= {"root": str(root), "pattern": pattern}
    _require_certainty(twins, "enhancement.pattern", pattern)


def _wildcard_for(names: set[str], above: list[str]) -> str:
    """Return the part of a pattern for one level of folders."""
    if len(names) == 1:
        return literal(min(names))
    if any(map(split_named, names)) and "{split}" not in above:
        return "{split}"
    return f"{{folder{len(above)}}}" if "{speaker}" in above else "{speaker}"


def _require_certainty(twins: Twins, setting: str, value: object) -> None:
    if not twins.is_sure:
        raise ask(
            f"{twins.clean} and {twins.noisy[0]} hold the same speech, and neither is plainly the "
            "cleaner; swap them if need be",
            {setting: value},
        )
