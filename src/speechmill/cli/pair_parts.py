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
ROOM_WORDS = {"rir", "rirs", "room", "rooms", "impulse"}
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
    [root] = roots
    [folder] = folders
    if published := published_settings(folder):
        section |= {"root": str(root)} | published
    elif _is_named_for_enhancement(folder) or (is_known and _pair_lists(folder)):
        _find_named_parts(root, folder, section)
    elif found := twin_folders(folder):
        level, twins = found
        _write_twins(root, folder, level, twins, section)
    elif is_known:
        _find_named_parts(root, folder, section)
    return bool(section)


def has_pair_lists(root: Path) -> bool:
    """Tell whether a folder has lists of noisy and clean files."""
    return bool(_pair_lists(_opened(root)))


def _opened(root: Path) -> Folder:
    """Walk a folder, and open its archives if it has no recordings outside them."""
    folder = Folder(os.path.abspath(root), sampled=True)
    if not (folder.audio or folder.has_unlisted_clips or folder.named("wav.scp")):
        folder.open_archives()
    return folder


def _is_named_for_enhancement(folder: Folder) -> bool:
    """Tell whether nearly all the audio lies in folders of clean speech, noisy speech or noise."""
    sizes = Counter(as_unpacked(file.rpartition("/")[0]) for file in folder.audio)  # by folder
    for place in list(filter(_holds_rooms, sizes)):
        del sizes[place]
    tops = {place.partition("/")[0].casefold() for place in sizes}
    if tops == {"speech", "noise"}:
        return True
    roles: set[str] = set()
    named_files = 0
    for place, size in sizes.items():
        place_roles = set(words(place)) & {"clean", "noisy", "noise"}
        if place_roles:
            roles |= place_roles
            named_files += size
    return named_files > 0.8 * sizes.total() and len(roles) > 1


def _holds_rooms(place: str) -> bool:
    """Tell whether a path's top folder is named as one of impulse responses is."""
    said = set(words(place.partition("/")[0]))
    return bool(said & ROOM_WORDS) and not said & {"clean", "noisy", "noise", "speech"}


def _find_named_parts(root: Path, folder: Folder, section: Section) -> None:
    """Fill in the section from the names of the lists of pairs, or else of the top folders."""
    tops = {file.partition("/")[0] for file in folder.audio if file not in folder.packed}
    if rooms := sorted(filter(_holds_rooms, tops)):
        section["rirs"] = str(root / rooms[0])
        tops.remove(rooms[0])
    by_name = {top.lower().replace("speech", "clean"): str(root / top) for top in tops}
    lists = {split_named(stem(file)): str(root / file) for file in _pair_lists(folder)}
    if lists:
        keys = {"train": "pairs", "test": "test_pairs"}
        section |= {key: lists[side] for side, key in keys.items() if side in lists}
    elif tops and by_name.keys() <= {"clean", "noisy", "noise"}:
        section |= {key: by_name[key] for key in ("clean", "noisy", "noise") if key in by_name}
    else:
        section["root"] = str(root)
        noises = sorted(top for top in tops if "noise" in words(top))
        if noises:
            not_for_testing = [name for name in noises if split_named(name) != "test"]
            noise = not_for_testing[0] if not_for_testing else noises[0]
            section["noise"] = str(root / noise)
            if for_testing := sorted(set(noises) - {noise, *not_for_testing}):
                section["test_noise"] = str(root / for_testing[0])


def _pair_lists(folder: Folder) -> list[str]:
    """Return the lists that are named after a training or test set, and have two files a line.

    None counts unless there is one for training.
    """
    loose = (file for file in folder.others if file not in folder.packed_others)
    named = [file for file in loose if split_named(stem(file)) in ("train", "test")]
    lists = []
    for file in named:
        lines = first_words(folder.document(file)).strip().splitlines()[:2]
        if lines and len(AUDIO_NAME.findall(lines[-1])) == 2:  # the first line may be a header
            lists.append(file)
    has_training_list = any(split_named(stem(file)) == "train" for file in lists)
    return lists if has_training_list else []


def _find_two_sides(roots: Sequence[Path], folders: list[Folder], section: Section) -> bool:
    """Fill in the section, and return True, if two folders are one corpus for enhancement.

    They may be clean speech and noisy speech, or speech and noise to mix into it.
    """
    names_differ = roots[0].name != roots[1].name
    versions = {}  # each folder's recordings, by their paths without the suffix
    for root, folder in zip(roots, folders, strict=True):
        name = folder.root.name if names_differ else str(root)
        versions[name] = {
            without_suffix(unpacked_path(file)): (folder, file) for file in folder.audio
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
    """Tell whether under a third of a few recordings have speech. Without torch, say no."""
    has_speech = []
    with suppress(ModuleNotFoundError, SpeechmillError):
        import torch

        from speechmill.networks.speech import SpeechDetector

        detector = SpeechDetector(SPEECH_RATE)
        step = len(folder.audio) // HEARD + 1
        for file in folder.audio[::step]:
            with suppress(UnusableAudio), torch.inference_mode():
                samples = samples_of(folder, file)
                if len(samples) >= SPEECH_RATE:  # a second or more
                    has_speech.append(bool(detector(torch.tensor(samples).float()) > 0))
    return has_speech.count(True) < len(has_speech) / 3


def _write_twins(root: Path, folder: Folder, level: int, twins: Twins, section: Section) -> None:
    """Describe folders, at some level below the root, that hold the same speech."""
    if level == 0 and len(twins.noisy) == 1 and not folder.packed:
        section |= {"clean": str(root / twins.clean), "noisy": str(root / twins.noisy[0])}
        _require_certainty(twins, "enhancement.clean", section["clean"])
        return
    pattern = _twin_patterns(folder, level, twins)
    section |= {"root": str(root), "pattern": pattern}
    _require_certainty(twins, "enhancement.pattern", pattern)


def _twin_patterns(folder: Folder, level: int, twins: Twins) -> dict[str, str]:
    """Return the patterns of the clean and the noisy files, which differ only at `level`."""
    clean_paths = []  # each as a list of names
    for file in folder.audio:
        names = unpacked_path(file).split("/")
        if level < len(names) - 1 and names[level] == twins.clean:
            clean_paths.append(names)
    depth = min(len(names) for names in clean_paths) - 1
    levels: list[str] = []
    for at in range(depth):
        levels.append(_wildcard_for({names[at] for names in clean_paths}, above=levels))
    file_name = "{name}"
    if "{speaker}" not in levels and all(speaker_in_name(names[-1]) for names in clean_paths):
        file_name = "{speaker,[^/_-]+}{name}"
    if len(twins.noisy) > 1:
        conditions = "|".join(map(escaped, twins.noisy))
        noisy = "{condition," + conditions + "}"
    else:
        noisy = literal(twins.noisy[0])
    above, below = levels[:level], levels[level + 1 :]
    return {
        "clean": "/".join([*above, literal(twins.clean), *below, file_name]),
        "noisy": "/".join([*above, noisy, *below, file_name]),
    }


def _wildcard_for(names: set[str], above: list[str]) -> str:
    """Return the part of a pattern for one level of folders, given the parts `above` it."""
    if len(names) == 1:
        return literal(min(names))
    if any(map(split_named, names)) and "{split}" not in above:
        return "{split}"
    return f"{{folder{len(above)}}}" if "{speaker}" in above else "{speaker}"


def _require_certainty(twins: Twins, setting: str, value: object) -> None:
    """Ask the user to confirm the setting, if it is not plain which twin is the clean one."""
    if not twins.is_sure:
        raise ask(
            f"{twins.clean} and {twins.noisy[0]} hold the same speech, and neither is plainly the "
            "cleaner; swap them if need be",
            {setting: value},
        )
