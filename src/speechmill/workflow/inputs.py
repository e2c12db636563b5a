"""Reads the inputs of both branches, and lists them shard by shard. Nothing is decoded.

The branches are `corpus`, for languages, and `pairs`, for enhancement. A *listing* is a small JSON
file that tells a job what it has to work on.
"""

import gc
import os
from collections.abc import Mapping, Sequence, Sized
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

from xxhash import xxh3_64_hexdigest

from speechmill.config.whole import FILES, SOUNDS, Config
from speechmill.corpus.clips import Exclusion, Sound, shard_name
from speechmill.corpus.exclusions import read_exclusions
from speechmill.corpus.folder import real_path
from speechmill.corpus.losses import check_lost_share
from speechmill.corpus.manifest import Manifest, read_manifest
from speechmill.corpus.recording import Pair, Recording
from speechmill.corpus.scan import USUAL_SECONDS_PER_BYTE
from speechmill.pairs.found import Pairs
from speechmill.pairs.reading import read_pairs
from speechmill.pairs.shards import deal_pairs
from speechmill.pairs.sounds import read_sounds
from speechmill.prepare.clues import clues_in
from speechmill.prepare.own_columns import own_columns_of
from speechmill.prepare.shards import (
    MOST_SHARDS,
    Shard,
    deal_recordings,
    shard_of,
)
from speechmill.runtime.errors import SpeechmillError
from speechmill.runtime.files import listing_bytes, replacing
from speechmill.workflow.encoders import encoder_key

NOISE_SECONDS_A_SHARD = 36_000


@dataclass
class Inputs:
    """What a run needs to know of its inputs before any job starts."""

    memory: Path  # a folder for the listings, the files' hashes and the numbers of shards
    listings: dict[str, str] = field(default_factory=dict)  # the name of each one's file
    roots: dict[str, str] = field(default_factory=dict)  # the folders that the files lie in
    # For each branch, the clips and seconds of each of its shards.
    sizes: dict[str, list[tuple[int, float]]] = field(default_factory=dict)
    pair_splits: list[str] = field(default_factory=list)  # those that the corpus itself has
    encoders: dict[str, str] = field(default_factory=dict)  # the key of each folder or name
    labels: list[str] = field(default_factory=list)  # of the recordings that may give clips
    sources: set[str] = field(default_factory=set)  # real paths of the tables and folders
    notes: list[str] = field(default_factory=list)

    def add_listing(self, name: str, rows: Sequence[NamedTuple]) -> None:
        """Write rows as the listing of that name."""
        self.add_file(name, listing_bytes(rows))

    def add_file(self, name: str, data: bytes) -> None:
        """Write bytes as the listing of that name, unless they are there already.

        The file is named after its content, so that a dry run cannot alter one that is in use.
        """
        self.listings[name] = f"{name}-{xxh3_64_hexdigest(data)}.json"
        path = self.memory / "listings" / self.listings[name]
        if not path.exists() or path.read_bytes() != data:
            with replacing(path, durable=False) as draft:
                draft.write_bytes(data)

    def add_shards(self, branch: str, shards: Sequence[Shard[Any]]) -> None:
        """Write a listing for each of a branch's shards, and note their sizes."""
        self.sizes[branch] = [(shard.clips, shard.seconds) for shard in shards]
        for number, shard in enumerate(shards):
            self.add_listing(f"{branch}.{shard_name(number)}", shard.entries)


def read_inputs(config: Config, memory: Path) -> Inputs:
    """Read every corpus in the config, and write the listings in the folder `memory`."""
    try:
        memory.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise SpeechmillError(
            f"output: cannot write in {memory.parent}: {error.strerror}"
        ) from None
    inputs = Inputs(memory, sources=set(map(os.path.realpath, config.paths(FILES))))
    gc.disable()  # the collector would scan every row again and again, and rows form no cycles
    try:
        if config.corpora:
            _add_corpus(inputs, config, memory)
        if config.has_pairs:
            _add_pairs(inputs, config, memory)
    finally:
        gc.enable()
    return inputs


def settle(memory: Path, listings: Mapping[str, str], sizes: Mapping[str, Sized]) -> None:
    """Remember each branch's number of shards, and delete the listings of other inputs."""
    for branch, shards in sizes.items():
        _count_file(memory, branch).write_text(str(len(shards)))
    for listing in (memory / "listings").glob("*.json"):
        name = listing.name.rpartition("-")[0]  # without the hash
        if listings.get(name) != listing.name:
            listing.unlink()


def _count_file(memory: Path, branch: str) -> Path:
    return memory / f"{branch}-shards.json"


def _shard_count(config: Config, remembered: Path, suited: int) -> int:
    """Return the configured number of shards, or the remembered one, or the one that suits.

    Once chosen, it is kept, because another count would move every clip.
    """
    if config.shards != "auto":
        return config.shards
    text = remembered.read_text() if remembered.exists() else ""
    return int(text) if text.isdigit() else suited


def manifest_of(
    config: Config, memory: Path, clip_seconds: float, *, to_train: bool = True
) -> Manifest:
    """Read the config's language corpora, and stop if too much of them is lost."""
    manifest = read_manifest(
        config.corpora,
        config.classes,
        seed=config.seed,
        output=config.output,
        memory=memory,
        clip_seconds=clip_seconds,
        to_train=to_train,
    )
    check_lost_share(manifest, limit=config.max_rejected)
    return manifest


def exclusions_of(config: Config, manifest: Manifest) -> set[Exclusion]:
    """Return what the file named by `exclude` leaves out, if the config names one."""
    if not config.exclude:
        return set()
    return read_exclusions(
        Path(config.exclude), manifest.recordings, manifest.roots, manifest.notes
    )


def _add_corpus(inputs: Inputs, config: Config, memory: Path) -> None:
    """Add the language corpora, with their exclusions and the models' pretrained encoders."""
    seconds = config.audio.clip_seconds
    manifest = manifest_of(config, memory, seconds)
    recordings = manifest.recordings
    inputs.roots |= {name: str(folder.root) for name, folder in manifest.roots.items()}
    count = partial(_shard_count, config, _count_file(memory, "corpus"))
    cache = memory / "corpus-hashes.json"
    inputs.add_shards("corpus", deal_recordings(recordings, manifest.roots, seconds, cache, count))
    if config.split.order == "hashed":  # so that reordering a table changes nothing
        recordings.sort(key=lambda row: (row.name, row.root, row.file))
    # The user's own columns are listed apart, so that editing one makes only their copies stale.
    fields_before_columns = Recording._fields.index("columns")
    inputs.add_file("corpus", listing_bytes(recordings, width=fields_before_columns))
    inputs.add_file("columns", own_columns_of(recordings).as_bytes())
    inputs.add_file("clues", clues_in(manifest, config.corpora).as_bytes())
    inputs.add_listing("exclusions", sorted(exclusions_of(config, manifest)))
    encoders = {model.pretrained for model in config.models.values()}
    inputs.encoders = {name: encoder_key(name, memory) for name in encoders if name is not None}
    inputs.labels = sorted({row.label for row in recordings if not row.unused} - {""})
    inputs.sources |= manifest.folders
    inputs.notes += manifest.notes
    skipped = [name for name in config.train if name not in config.trained]
    if skipped:
        inputs.notes.append(f"augment.copies is 0, so there is nothing to train {skipped[0]} on")


def sounds_of(config: Config, found: Pairs, memory: Path) -> list[Sound]:
    """Return the noises and rooms to mix in, and add their folders to the roots of `found`."""
    section = config.enhancement
    found.roots |= {root: getattr(section, root) for root in SOUNDS if getattr(section, root)}
    to_mix = [pair for pair in found.pairs if not (pair.noisy or pair.rejected or pair.unused)]
    mixes_tests = any(pair.split == "test" for pair in to_mix)
    return read_sounds(section, config.seed, config.output, memory, mixes_tests=mixes_tests)


def _deal_sounds(sounds: list[Sound], paths: list[str]) -> list[Shard[Sound]]:
    """Deal the sounds into shards. The sizes of their `paths` give an estimate of their lengths."""
    sizes = [os.path.getsize(path) if os.path.isfile(path) else 0 for path in paths]
    lengths = [size * USUAL_SECONDS_PER_BYTE for size in sizes]
    count = min(len(sounds), MOST_SHARDS, 1 + int(sum(lengths) / NOISE_SECONDS_A_SHARD))
    shards = [Shard[Sound]() for _ in range(count)]
    for sound, seconds in zip(sounds, lengths, strict=True):
        shards[shard_of(sound.content, count)].add(sound, 1, seconds)
    return shards


def _add_pairs(inputs: Inputs, config: Config, memory: Path) -> None:
    """Add the enhancement corpus, with its noises and rooms."""
    found = read_pairs(config.enhancement, config.output, memory)
    sounds = sounds_of(config, found, memory)
    inputs.roots |= found.roots
    count = partial(_shard_count, config, _count_file(memory, "pairs"))
    shards = deal_pairs(found.pairs, found, memory / "pair-hashes.json", count)
    inputs.add_shards("pairs", shards)
    inputs.add_file("pairs", listing_bytes(found.pairs, width=Pair._fields.index("columns")))
    inputs.add_file("pair_columns", own_columns_of(found.pairs).as_bytes())
    inputs.add_listing("noises", sounds)
    paths = [f"{found.roots[sound.root]}/{sound.file}" for sound in sounds]
    if sounds:
        inputs.add_shards("noises", _deal_sounds(sounds, paths))
    paths += [path for pair in found.pairs for path in found.paths_of(pair)]
    inputs.sources |= {os.path.dirname(real_path(path)) for path in paths}
    inputs.pair_splits = sorted(
        {pair.split or "train" for pair in found.pairs if not (pair.rejected or pair.unused)}
    )
    inputs.notes += found.notes
    if inputs.pair_splits == ["test"]:
        inputs.notes.append("enhancement has no training pairs, so only the noisy audio is scored")
    elif "test" not in inputs.pair_splits:
        inputs.notes.append("enhancement has no test pairs, so its scores are for validation")
