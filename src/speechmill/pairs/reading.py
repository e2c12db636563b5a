"""Reads an enhancement corpus: by its pattern, its folders or its lists."""

import os
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from speechmill.config.settings import PairPattern, PairSettings
from speechmill.config.whole import SOUNDS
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
MORE = "more"  # the source of the setting more_clean
SOURCES = {"train": "", "test": "test_"}  # each with the prefix of its settings, as in test_clean


def read_pairs(settings: PairSettings, output: str = "", memory: Path | None = None) -> Pairs:
    """Return an enhancement corpus's pairs, named and with their speakers.

    The folder `output` is not searched. `memory` is a folder that keeps what is slow to read.
    """
    reader = _Reader(settings, output, memory)
    try:
        found = reader.read()
    except SpeechmillError:
        # The root's folders are not plainly clean and noisy ones, but it may be a known corpus.
        may_guess = not (settings.pattern.clean or settings.noise)
        row = published_settings(reader.root) if reader.root and may_guess else None
        if not row:
            raise
        splits = row.get("splits", {}) | settings.splits
        reader.settings = replace(settings, pattern=PairPattern(**row["pattern"]), splits=splits)
        found = reader.read()
    _guess_listed_speakers(found, settings)
    _settle_speakers(found, settings)
    pairs = [
        _left_out(pair) if pair.split == "unused" else pair for pair in _without_repeats(found)
    ]
    found.pairs = sorted(_named(pairs), key=lambda pair: pair.name)
    return found


class _Reader:
    """A reader of the pairs that the settings name. Folders or lists replace the root's sets."""

    def __init__(self, settings: PairSettings, output: str, memory: Path | None) -> None:
        self.settings = settings
        self._memory = memory
        self._skip = [output, *(getattr(settings, key) or "" for key in (*SOUNDS, "more_clean"))]
        self.root = self._walk(settings.root, []) if settings.root else None

    def read(self) -> Pairs:
        """Gather the pairs afresh, by `settings` as they are now."""
        self._found = Pairs()
        self._splits = Splits(self.settings.splits)
        from_root = []  # the sources that have no list or folders of their own
        for source in SOURCES:
            was_added = self._add_named(source)
            if not was_added:
                from_root.append(source)
        if self.root and self.settings.pattern.clean:
            self._add_by_pattern(self.root, from_root)
        elif self.root:
            self._add_sets(self.root, from_root)
        if self.settings.more_clean:
            self._add_more_clean(self.settings.more_clean)
        if not self._found.pairs:
            problem = "enhancement: found no recordings in folders called clean and noisy"
            raise ask(problem, {"enhancement.pattern": EXAMPLE})
        return self._found

    def _add_named(self, source: str) -> bool:
        """Add the list or the folders that are set for a source, and tell whether any are."""
        prefix = SOURCES[source]
        clean = getattr(self.settings, f"{prefix}clean")
        noisy = getattr(self.settings, f"{prefix}noisy")
        table = getattr(self.settings, f"{prefix}pairs")
        if table and (clean or noisy):
            raise SpeechmillError(f"enhancement.{prefix}pairs: give a list or folders, not both")
        if table:
            self._add_list(Path(table), source)
        elif clean or noisy:
            self._add_folders(source, source, clean, noisy)
        return bool(table or clean or noisy)

    def _add_more_clean(self, path: str) -> None:
        """Add a folder of clean speech, which has to be mixed."""
        if not self.settings.can_mix("train"):
            raise SpeechmillError("enhancement.more_clean: needs a folder in enhancement.noise")
        folder = Side.within(self._walk(path, []))
        add_set(self._found, MORE, folder, None, self._splits, split="train", speaker="")
        for at, pair in enumerate(self._found.pairs):
            if pair.source == MORE and pair.split in ("val", "test"):
                reason = "enhancement.more_clean is only for training, and its path holds it out"
                self._found.pairs[at] = pair._replace(split="", unused=reason)

    def _add_by_pattern(self, root: Folder, sources: list[str]) -> None:
        """Add the pairs that the pattern finds. Those of other sources than these are unused."""
        if not (self.settings.pattern.noisy or self.settings.can_mix("train")):
            raise SpeechmillError("enhancement.pattern: give noisy too, or a folder of noise")
        root.open_archives()
        for side in ("clean", "noisy"):
            self._found.add_root(SOURCE, side, root)
        for pair in pairs_by_pattern(root, self.settings.pattern, self._splits):
            if _source_of(pair.split) not in sources and not pair.unused:
                pair = pair._replace(unused="a list or folders are set in its place")
            self._found.pairs.append(pair)

    def _add_sets(self, root: Folder, sources: list[str]) -> None:
        """Add the root's sets of clean and noisy folders that belong to one of `sources`."""
        sets = list(sets_in(root, self._splits, self._found.choices))
        self._found.notes += root.notes
        for name, split, clean, noisy in sets:
            if _source_of(split) not in sources:
                continue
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
        given = [folder for folder in (clean, noisy) if folder]
        paths = [os.path.join(below.root, folder) for folder in given] if below else given
        if not (clean and (noisy or self.settings.can_mix(split))):
            prefix = SOURCES[_source_of(split)]
            raise SpeechmillError(
                f"enhancement: {paths[0]} has no partner; set {prefix}clean with {prefix}noisy, "
                "or with a folder of noise"
            )
        if len(set(map(os.path.realpath, paths))) < len(paths):
            raise SpeechmillError(f"enhancement: {clean} is given as both clean and noisy")
        if below and below.packed:
            sides = [Side.within(below, folder) for folder in given]
        else:
            elsewhere = [self.settings.test_clean or "", self.settings.test_noisy or "", *paths]
            sides = [Side.within(self._walk(path, elsewhere)) for path in paths]
        partner = sides[1] if noisy else None
        add_set(self._found, source, sides[0], partner, self._splits, split=split, speaker=speaker)

    def _add_list(self, path: Path, source: str) -> None:
        """Add the pairs that a table lists. A training list's paths may also name splits."""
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
        """List a folder's files, less the folders in `elsewhere`, the output and the noises.

        Its archives are opened only if it has no loose audio.
        """
        folder = Folder(path, skip=[*self._skip, *elsewhere], memory=self._memory)
        if not folder.audio:
            folder.open_archives()
        return folder


def _source_of(split: str) -> str:
    """Return the key of `SOURCES` that a split belongs to. Validation comes from training's."""
    return "test" if split == "test" else "train"


def _left_out(pair: Pair) -> Pair:
    """Mark a pair as unused, since the setting of the splits says so."""
    return pair._replace(split="", unused=f"left out by {SETTING}")


def _named(pairs: list[Pair]) -> list[Pair]:
    """Return the pairs with unique names, made from their files' stems."""

    def origin(at: int) -> tuple[str, str, str]:
        return pairs[at].clean, pairs[at].noisy, pairs[at].source

    stems = [stem(pair.noisy or pair.clean) for pair in pairs]
    renames_no_other = [pair.split == "test" or bool(pair.unused) for pair in pairs]
    names = unique_names(stems, origin, renames_no_other)
    return [pair._replace(name=name) for pair, name in zip(pairs, names, strict=True)]


def _guess_listed_speakers(found: Pairs, settings: PairSettings) -> None:
    """Give the listed pairs that have no speaker the one that their paths suggest."""
    # Both lists together, since a test list's only speaker would look like its top folder.
    lists = {"train": settings.pairs, "test": settings.test_pairs}
    listed = [at for at, pair in enumerate(found.pairs) if lists.get(pair.source)]
    if not listed:
        return
    paths = []
    for at in listed:
        clean, noisy = found.paths_of(found.pairs[at])
        paths.append((os.path.normpath(clean), os.path.normpath(noisy)))
    for at, speaker in zip(listed, listed_speakers(paths), strict=True):
        if not found.pairs[at].speaker:
            found.pairs[at] = found.pairs[at]._replace(speaker=speaker, speaker_guessed=True)


def _settle_speakers(found: Pairs, settings: PairSettings) -> None:
    """Give each speaker one spelling, and move the pairs of `test_speakers` into the test set."""
    speakers = speakers_past_prefix(found.pairs)
    spelt = one_spelling_of_speakers(speakers)
    in_settings = {
        name.casefold(): name for name in [*settings.test_speakers, *settings.val_speakers]
    }
    speakers = [in_settings.get(speaker.casefold(), spelt[speaker]) for speaker in speakers]
    for key in ("test_speakers", "val_speakers"):
        if unknown := sorted(set(getattr(settings, key)) - set(speakers)):
            known = first_few(sorted(set(speakers)))
            raise SpeechmillError(
                f"enhancement.{key}: no speaker {unknown[0]} among {known}; if those are not the "
                "speakers, put {speaker} in enhancement.pattern"
            )
    found.pairs = [
        pair._replace(
            speaker=who,
            split="test" if who in settings.test_speakers else pair.split,
        )
        for pair, who in zip(found.pairs, speakers, strict=True)
    ]


def _without_repeats(found: Pairs) -> list[Pair]:
    """Return each pair once, by whatever paths it is listed, on its most held-out side."""
    by_files = {}
    for pair in sorted(found.pairs, key=lambda pair: SIDES.index(pair.split)):
        files = tuple(map(real_path, found.paths_of(pair)))
        by_files[files] = pair  # a later one is at least as held out
    return list(by_files.values())
