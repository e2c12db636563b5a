"""Reads an enhancement corpus: by its pattern, its folders or its lists."""

import os
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from speechmill.config.settings import PairPattern, PairSettings
from speechmill.corpus.folder import Folder, real_path
from speechmill.corpus.names import one_spelling_of_speakers, unique_names
from speechmill.corpus.propose.pair_lists import listed_speakers, read_pair_list
from speechmill.corpus.propose.pair_names import speakers_past_prefix
from speechmill.corpus.propose.pair_sets import SETTING, sets_in
from speechmill.corpus.propose.tree import Tree
from speechmill.corpus.questions import ask
from speechmill.corpus.recording import Pair
from speechmill.corpus.sides import SIDES, Splits, most_held_out
from speechmill.corpus.suffixes import stem
from speechmill.pairs.by_folders import Side, add_set
from speechmill.pairs.by_pattern import SOURCE, pairs_by_pattern
from speechmill.pairs.found import Pairs
from speechmill.pairs.published import published_settings
from speechmill.runtime.errors import SpeechmillError, first_few

EXAMPLE = {"clean": "clean/{speaker}_{name}.wav", "noisy": "noisy/{speaker}_{name}.wav"}
SOURCES = {"train": "", "test": "test_"}  # and how their settings start


def read_pairs(settings: PairSettings, output: str = "", memory: Path | None = None) -> Pairs:
    """Return the pairs, named and with their speakers. `memory` is as for `Folder`."""
    reader = _Reader(settings, output, memory)
    try:
        found = reader.read()
    except SpeechmillError:
        # The root's folders are not plainly clean and noisy ones, but it may be a known corpus.
        is_open = not (settings.pattern.clean or settings.noise)
        row = published_settings(reader.root) if reader.root and is_open else None
        if not row:
            raise
        splits = row.get("splits", {}) | settings.splits
        reader.settings = replace(settings, pattern=PairPattern(**row["pattern"]), splits=splits)
        found = reader.read()
    _settle_speakers(found, settings)
    pairs = [
        _left_out(pair) if pair.split == "unused" else pair for pair in _without_repeats(found)
    ]
    names = unique_names(
        [stem(pair.noisy or pair.clean) for pair in pairs],
        lambda at: pairs[at][:3],
        [pair.split == "test" or bool(pair.unused) for pair in pairs],
    )
    renamed = (pair._replace(name=name) for pair, name in zip(pairs, names, strict=True))
    found.pairs = sorted(renamed, key=lambda pair: pair.name)
    return found


class _Reader:
    """Gathers the pairs that the settings name. Folders or lists replace the root's sets."""

    def __init__(self, settings: PairSettings, output: str, memory: Path | None) -> None:
        self.settings, self._memory = settings, memory
        self._skip = [output, settings.noise or ""]
        self.root = self._walk(settings.root, []) if settings.root else None

    def read(self) -> Pairs:
        self._found, self._splits = Pairs(), Splits(self.settings.splits)
        from_root = [source for source in SOURCES if not self._add_named(source)]
        if self.root and self.settings.pattern.clean:
            self._add_by_pattern(self.root, from_root)
        elif self.root:
            self._add_sets(self.root, from_root)
        if not self._found.pairs:
            problem = "enhancement: found no recordings in folders called clean and noisy"
            raise ask(problem, {"enhancement.pattern": EXAMPLE})
        return self._found

    def _add_named(self, source: str) -> bool:
        """Add the list or the folders that are set for training or testing, if any are."""
        prefix = SOURCES[source]
        clean, noisy, table = (
            getattr(self.settings, prefix + k) for k in ("clean", "noisy", "pairs")
        )
        if table and (clean or noisy):
            raise SpeechmillError(f"enhancement.{prefix}pairs: give a list or folders, not both")
        if table:
            self._add_list(Path(table), source)
        elif clean or noisy:
            self._add_folders(source, source, clean, noisy)
        return bool(table or clean or noisy)

    def _add_by_pattern(self, root: Folder, sources: list[str]) -> None:
        if not (self.settings.pattern.noisy or self.settings.noise):
            raise SpeechmillError("enhancement.pattern: give noisy too, or a folder of noise")
        root.open_archives()
        for side in ("clean", "noisy"):
            self._found.add_root(SOURCE, side, root)
        pairs = pairs_by_pattern(root, self.settings.pattern, self._splits)
        replaced = "a list or folders are set in its place"
        self._found.pairs += [
            pair
            if _source_of(pair.split) in sources or pair.unused
            else pair._replace(unused=replaced)
            for pair in pairs
        ]

    def _add_sets(self, root: Folder, sources: list[str]) -> None:
        sets = list(sets_in(root, self._splits, self._found.choices))
        self._found.notes += root.notes
        for name, split, clean, noisy in (own for own in sets if _source_of(own.split) in sources):
            # Many sets that name no split, as in ann/clean and bob/clean, are speakers.
            speaker = name.rpartition("/")[2] if len(sets) > 2 and not split else ""
            self._add_folders(f"root/{name}", split, clean, noisy, speaker, below=root)

    def _add_folders(
        self,
        source: str,
        split: str,
        clean: str | None,
        noisy: str | None,
        speaker: str = "",
        below: Folder | None = None,
    ) -> None:
        """Add one set, whose folders may lie `below` a root, and in its archives."""
        paths = [os.path.join(below.root if below else "", own) for own in (clean, noisy) if own]
        if not (clean and (noisy or self.settings.noise)):
            prefix = SOURCES[_source_of(split)]
            raise SpeechmillError(
                f"enhancement: {paths[0]} has no partner; set {prefix}clean with {prefix}noisy, "
                "or with a folder of noise"
            )
        if len(set(map(os.path.realpath, paths))) < len(paths):
            raise SpeechmillError(f"enhancement: {clean} is given as both clean and noisy")
        if below and below.packed:
            sides = [Side.within(below, own) for own in (clean, noisy) if own]
        else:
            elsewhere = [self.settings.test_clean or "", self.settings.test_noisy or "", *paths]
            sides = [Side.within(self._walk(path, elsewhere)) for path in paths]
        partner = sides[1] if noisy else None
        add_set(self._found, source, sides[0], partner, self._splits, split=split, speaker=speaker)

    def _add_list(self, path: Path, source: str) -> None:
        pairs, base = read_pair_list(path, source)
        self._found.roots |= {f"{source}_clean": str(base), f"{source}_noisy": str(base)}
        cleans = [os.path.normpath(base / pair.clean) for pair in pairs]
        tree = Tree(cleans if source == "train" else [], self._splits, setting=SETTING)
        self._found.choices.splits |= tree.sides
        self._found.pairs += [
            pair._replace(split=most_held_out([pair.split, tree.place_of(file).split]))
            for pair, file in zip(pairs, cleans, strict=True)
        ]

    def _walk(self, path: str, elsewhere: Sequence[str]) -> Folder:
        folder = Folder(path, skip=[*self._skip, *elsewhere], memory=self._memory)
        if not folder.audio:
            folder.open_archives()
        return folder


def _source_of(split: str) -> str:
    return "test" if split == "test" else "train"


def _left_out(pair: Pair) -> Pair:
    return pair._replace(split="", unused=f"left out by {SETTING}")


def _settle_speakers(found: Pairs, settings: PairSettings) -> None:
    """Give each speaker one spelling, and move the pairs of `test_speakers` into the test set."""
    # Both lists together, since a test list's only speaker would look like its top folder.
    lists = {"train": settings.pairs, "test": settings.test_pairs}
    listed = [at for at, pair in enumerate(found.pairs) if lists.get(pair.source)]
    paths = (map(os.path.normpath, found.paths_of(found.pairs[at])) for at in listed)
    guessed = listed_speakers([(clean, noisy) for clean, noisy in paths]) if listed else []
    for at, speaker in zip(listed, guessed, strict=True):
        if not found.pairs[at].speaker:
            found.pairs[at] = found.pairs[at]._replace(speaker=speaker, speaker_guessed=True)
    speakers = speakers_past_prefix(found.pairs)

    spelt = one_spelling_of_speakers(speakers)
    as_set = {name.casefold(): name for name in [*settings.test_speakers, *settings.val_speakers]}
    speakers = [as_set.get(speaker.casefold(), spelt[speaker]) for speaker in speakers]
    for key in ("test_speakers", "val_speakers"):
        if unknown := sorted(set(getattr(settings, key)) - set(speakers)):
            known = first_few(sorted(set(speakers)))
            raise SpeechmillError(f"enhancement.{key}: no speaker {unknown[0]} among {known}")
    found.pairs = [
        pair._replace(
            speaker=who,
            speaker_guessed=pair.speaker_guessed and not as_set,  # the user knows them, then
            split="test" if who in settings.test_speakers else pair.split,
        )
        for pair, who in zip(found.pairs, speakers, strict=True)
    ]


def _without_repeats(found: Pairs) -> list[Pair]:
    """A pair listed twice, by whatever paths, counts once, on its most held-out side."""
    ranked = sorted(found.pairs, key=lambda pair: SIDES.index(pair.split))
    return list({tuple(map(real_path, found.paths_of(pair))): pair for pair in ranked}.values())
