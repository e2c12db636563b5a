"""The noisy and clean recordings of an enhancement corpus, matched up."""

import os
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

from speechmill.corpus.folder import Choices, Folder, real_path
from speechmill.corpus.names import one_spelling_of_speakers, unique_names
from speechmill.corpus.pair_lists import listed_speakers, read_pair_list
from speechmill.corpus.pair_names import (
    match,
    says_nothing,
    side_named,
    speaker_in_name,
    without_side,
)
from speechmill.corpus.recording import Pair
from speechmill.corpus.shards import pair_paths
from speechmill.corpus.suffixes import stem
from speechmill.corpus.tree import Tree, splits_in_file_names, which_split
from speechmill.corpus.words import (
    HELD_OUT,
    UNSEEN,
    abbreviate_splits,
    most_held_out,
    split_named,
    words,
)
from speechmill.errors import SpeechmillError, first_few
from speechmill.settings import PairSettings

ADVICE = "name each side's folders in enhancement.clean, noisy, test_clean and test_noisy"


@dataclass
class Pairs:
    pairs: list[Pair] = field(default_factory=list)  # in name order
    roots: dict[str, str] = field(default_factory=dict)  # the folders that files are relative to
    choices: Choices = field(default_factory=Choices)


def read_pairs(settings: PairSettings, output: str = "") -> Pairs:
    found = Pairs()
    in_root = (
        list(_sets_in(settings.root, [output, settings.noise or ""], found.choices))
        if settings.root
        else []
    )
    for source, prefix in (("train", ""), ("test", "test_")):
        clean, noisy, table = (getattr(settings, prefix + k) for k in ("clean", "noisy", "pairs"))
        if table and (clean or noisy):
            raise SpeechmillError(f"enhancement.{prefix}pairs: give a list or folders, not both")
        if table:
            _add_list(found, Path(table), source)
            continue
        sets = [(source, source, clean, noisy)] if clean or noisy else in_root
        for name, split, clean, noisy in sets:
            if (split == "test") != (source == "test"):
                continue
            if not (clean and (noisy or settings.noise)):
                raise SpeechmillError(
                    f"enhancement: {clean or noisy} has no partner; set {prefix}clean with "
                    f"{prefix}noisy, or with a folder of noise"
                )
            # Many sets that name no split, as in ann/clean and bob/clean, are speakers.
            speaker = name.rpartition("/")[2] if len(sets) > 2 and not split else ""
            elsewhere = [settings.noise, settings.test_clean, settings.test_noisy, clean, noisy]
            _add_folders(
                found, name, split, clean, noisy, [output, *filter(None, elsewhere)], speaker
            )
    if not found.pairs:
        raise SpeechmillError(
            "enhancement: found no recordings; `root` should hold folders such as "
            "clean_trainset_28spk_wav and noisy_testset_wav, or set clean and noisy"
        )
    _add_listed_speakers(found, settings)
    named = [*settings.test_speakers, *settings.val_speakers]
    spelt = one_spelling_of_speakers(pair.speaker for pair in found.pairs)
    usual = {name.casefold(): name for name in named}
    found.pairs = [
        pair._replace(speaker=usual.get(pair.speaker.casefold(), spelt[pair.speaker]))
        for pair in found.pairs
    ]
    speakers = {pair.speaker for pair in found.pairs}
    for key in ("test_speakers", "val_speakers"):
        if unknown := sorted(set(getattr(settings, key)) - speakers):
            known = first_few(sorted(speakers))
            raise SpeechmillError(f"enhancement.{key}: no speaker {unknown[0]} among {known}")
    pairs = [
        pair._replace(split="test") if pair.speaker in settings.test_speakers else pair
        for pair in _without_repeats(found)
    ]
    names = unique_names(
        [stem(pair.noisy or pair.clean) for pair in pairs],
        lambda at: pairs[at][:3],
        [pair.split == "test" for pair in pairs],
    )
    renamed = (pair._replace(name=name) for pair, name in zip(pairs, names, strict=True))
    found.pairs = sorted(renamed, key=lambda pair: pair.name)
    return found


def _sets_in(root: str, skip: list[str], choices: Choices) -> Iterator[tuple[str, str, str, str]]:
    """(name, split, clean folder, noisy folder) for folders that differ only by those two words."""
    sets: dict[str, dict[str, str]] = defaultdict(dict)
    outside = set()
    for folder in sorted({file.rpartition("/")[0] for file in Folder(root, skip=skip).audio}):
        levels = folder.split("/")
        # A folder called just clean comes first, since LibriSpeech has sets such as dev-clean.
        sided = [at for at, name in enumerate(levels) if side_named(name)]
        if sided:
            at = next((at for at in sided if not without_side(levels[at])), sided[0])
            name = "/".join([*levels[:at], without_side(levels[at])]).strip("/")
            sets[name][side_named(levels[at])] = os.path.join(root, *levels[: at + 1])
        else:
            outside.add(folder or ".")
    for name in [name for name in sets if "clean" not in sets[name] and len(sets) > 1]:
        outside.add(os.path.relpath(sets.pop(name)["noisy"], root))  # a blind test set
    if outside:
        unused = first_few(sorted(outside))
        choices.notes.append(
            f"the audio in {unused} is in no set of clean and noisy folders, and is not used"
        )
    splits = {name: split_named(name) for name in sets}
    unnamed = [name for name in sets if not splits[name]]
    unseen = [name for name in unnamed if UNSEEN & set(words(name))]
    if unclear := unnamed if "train" in splits.values() or abbreviate_splits(unnamed) else unseen:
        raise which_split(
            "the set", [n or "clean" for n in unclear], filter(splits.get, sets), ADVICE
        )
    for name, sides in sets.items():
        for folder in sides.values():
            choices.splits[os.path.relpath(folder, root)] = splits[name] or "train"
        yield f"root/{name}", splits[name], sides.get("clean", ""), sides.get("noisy", "")


def _add_folders(
    found: Pairs,
    source: str,
    split: str,
    clean: str,
    noisy: str | None,
    skip: list[str],
    own_speaker: str,
) -> None:
    if noisy and os.path.samefile(clean, noisy):
        raise SpeechmillError(f"enhancement: {clean} is given as both clean and noisy")
    found.roots |= {f"{source}_clean": clean, f"{source}_noisy": noisy or ""}
    cleans = Folder(clean, skip=skip).audio
    noisies = Folder(noisy, skip=skip).audio if noisy else []
    splits = _splits_in_paths(cleans, found.choices), _splits_in_paths(noisies, found.choices)
    speakers = _speakers_in_folders(cleans)
    for file, partner in match(cleans, noisies) if noisy else ((file, "") for file in cleans):
        speaker = speakers.get(file) or speaker_in_name(file, partner) or own_speaker
        side = most_held_out([split, splits[0].get(file, ""), splits[1].get(partner, "")])
        lacking = "clean" if not file else "noisy" if noisy and not partner else ""
        problem = f"unpaired: no one {lacking} file fits this name" if lacking else ""
        found.pairs.append(Pair(file, partner, source, speaker, side, rejected=problem))


def _splits_in_paths(files: list[str], choices: Choices) -> dict[str, str]:
    tree = Tree(files, {}, choices, advice=ADVICE)
    sides = [tree.place_of(file).split for file in files]
    if len(set(sides)) < 2:  # a folder that is the only split there, as dev-clean, divides nothing
        sides = splits_in_file_names(files) or [""] * len(files)
    return dict(zip(files, sides, strict=True))


def _speakers_in_folders(files: list[str]) -> dict[str, str]:
    """The top subfolder, or the first below a corpus's own folder."""
    tree = Tree(files, {}, Choices(), asks="never")
    names = {file: [n for n in tree.place_of(file).names if not says_nothing(n)] for file in files}
    level = 0
    while len({tuple(own[: level + 1]) for own in names.values()}) == 1 and all(
        len(own) > level + 1 for own in names.values()
    ):
        level += 1
    return {file: own[level] for file, own in names.items() if own}


def _add_list(found: Pairs, path: Path, source: str) -> None:
    pairs, base = read_pair_list(path, source)
    found.roots |= {f"{source}_clean": str(base), f"{source}_noisy": str(base)}
    cleans = [os.path.normpath(base / pair.clean) for pair in pairs]
    tree = Tree(cleans * (source != "test"), {}, found.choices, advice="give it a list of its own")
    found.pairs += [
        pair._replace(split=most_held_out([pair.split, tree.place_of(file).split]))
        for pair, file in zip(pairs, cleans, strict=True)
    ]


def _add_listed_speakers(found: Pairs, settings: PairSettings) -> None:
    """Both lists together, since a test list's only speaker would look like its top folder."""
    lists = {"train": settings.pairs, "test": settings.test_pairs}
    listed = [at for at, pair in enumerate(found.pairs) if lists.get(pair.source)]
    paths = (map(os.path.normpath, pair_paths(found.pairs[at], found.roots)) for at in listed)
    speakers = listed_speakers([(clean, noisy) for clean, noisy in paths]) if listed else []
    for at, speaker in zip(listed, speakers, strict=True):
        found.pairs[at] = found.pairs[at]._replace(speaker=found.pairs[at].speaker or speaker)


def _without_repeats(found: Pairs) -> list[Pair]:
    """A pair listed twice, by whatever paths, counts once, on its most held-out side."""
    ranked = sorted(found.pairs, key=lambda pair: HELD_OUT[pair.split])
    return list({tuple(map(real_path, pair_paths(p, found.roots))): p for p in ranked}.values())
