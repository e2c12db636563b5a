"""The noisy and clean recordings of an enhancement corpus, matched up."""

import os
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

from speechmill.corpus.folder import Choices, Folder, real_path, stem
from speechmill.corpus.names import unique_names
from speechmill.corpus.pair_lists import below_common_folder, listed_speakers, read_pair_list
from speechmill.corpus.pair_names import (
    match,
    says_nothing,
    side_named,
    speaker_in_name,
    without_side,
)
from speechmill.corpus.recording import Pair
from speechmill.corpus.shards import pair_paths
from speechmill.corpus.tree import Tree, which_split
from speechmill.corpus.words import HELD_OUT, most_held_out, split_named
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
    in_root = list(_sets_in(settings.root, output, found.choices)) if settings.root else []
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
            elsewhere = [settings.noise, settings.test_clean, settings.test_noisy, clean, noisy]
            _add_folders(found, name, split, clean, noisy, [output, *filter(None, elsewhere)])
    if not found.pairs:
        raise SpeechmillError(
            "enhancement: found no recordings; `root` should hold folders such as "
            "clean_trainset_28spk_wav and noisy_testset_wav, or set clean and noisy"
        )
    _add_listed_speakers(found, settings)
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
    named = (pair._replace(name=name) for pair, name in zip(pairs, names, strict=True))
    found.pairs = sorted(named, key=lambda pair: pair.name)
    return found


def _sets_in(root: str, output: str, choices: Choices) -> Iterator[tuple[str, str, str, str]]:
    """(name, split, clean folder, noisy folder) for folders that differ only by those two words."""
    sets: dict[str, dict[str, str]] = defaultdict(dict)
    outside = set()
    for folder in sorted({file.rpartition("/")[0] for file in Folder(root, skip=[output]).audio}):
        levels = folder.split("/")
        # A folder called just clean comes first, since LibriSpeech has sets such as dev-clean.
        sided = [at for at, name in enumerate(levels) if side_named(name)]
        if sided:
            at = next((at for at in sided if not without_side(levels[at])), sided[0])
            name = "/".join([*levels[:at], without_side(levels[at])]).strip("/")
            sets[name][side_named(levels[at])] = os.path.join(root, *levels[: at + 1])
        else:
            outside.add(levels[0] or ".")
    if outside:
        unused = first_few(sorted(outside))
        choices.notes.append(
            f"the audio in {unused} is called neither clean nor noisy, and is not used"
        )
    splits = {name: split_named(name) for name in sets}
    if "train" in splits.values() and (unnamed := [n or "clean" for n in sets if not splits[n]]):
        raise which_split("the set", unnamed, filter(splits.get, sets), ADVICE)
    for name, sides in sets.items():
        for folder in sides.values():
            choices.splits[os.path.relpath(folder, root)] = splits[name] or "train"
        yield f"root/{name}", splits[name], sides.get("clean", ""), sides.get("noisy", "")


def _add_folders(
    found: Pairs, source: str, split: str, clean: str, noisy: str | None, skip: list[str]
) -> None:
    if noisy and os.path.samefile(clean, noisy):
        raise SpeechmillError(f"enhancement: {clean} is given as both clean and noisy")
    found.roots |= {f"{source}_clean": clean, f"{source}_noisy": noisy or ""}
    cleans = Folder(clean, skip=skip).audio
    tree = Tree(cleans, {}, found.choices, advice=ADVICE)
    # A folder that is the only split there, such as dev-clean, divides nothing.
    divided = len({tree.place_of(file).split for file in cleans}) > 1
    matched = match(cleans, Folder(noisy, skip=skip).audio) if noisy else ((f, "") for f in cleans)
    for file, partner in matched:
        place = tree.place_of(file)
        inside = [name for name in place.names if not says_nothing(name)]
        speaker = inside[0] if inside else speaker_in_name(file, partner)
        side = most_held_out([split, place.split * divided])
        lacking = "clean" if not file else "noisy" if noisy and not partner else ""
        problem = f"unpaired: no one {lacking} file fits this name" if lacking else ""
        found.pairs.append(Pair(file, partner, source, speaker, side, rejected=problem))


def _add_list(found: Pairs, path: Path, source: str) -> None:
    rows, base = read_pair_list(path)
    found.roots |= {f"{source}_clean": str(base), f"{source}_noisy": str(base)}
    inner = below_common_folder([os.path.normpath(base / clean) for clean, _ in rows])
    tree = Tree(inner * (source != "test"), {}, found.choices, advice="give it a list of its own")
    found.pairs += [
        Pair(clean, noisy, source, split=most_held_out([source, tree.place_of(file).split]))
        for (clean, noisy), file in zip(rows, inner, strict=True)
    ]


def _add_listed_speakers(found: Pairs, settings: PairSettings) -> None:
    """Both lists together, since a test list's only speaker would look like its top folder."""
    lists = {"train": settings.pairs, "test": settings.test_pairs}
    listed = [at for at, pair in enumerate(found.pairs) if lists.get(pair.source)]
    paths = (map(os.path.normpath, pair_paths(found.pairs[at], found.roots)) for at in listed)
    speakers = listed_speakers([(clean, noisy) for clean, noisy in paths]) if listed else []
    for at, speaker in zip(listed, speakers, strict=True):
        found.pairs[at] = found.pairs[at]._replace(speaker=speaker)


def _without_repeats(found: Pairs) -> list[Pair]:
    """A pair listed twice, by whatever paths, counts once, on its most held-out side."""
    ranked = sorted(found.pairs, key=lambda pair: HELD_OUT[pair.split])
    return list({tuple(map(real_path, pair_paths(p, found.roots))): p for p in ranked}.values())
