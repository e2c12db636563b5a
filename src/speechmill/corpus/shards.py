"""Deals recordings and pairs into shards by their names alone, so that an edit moves no other."""

import math
import os
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Generic, NamedTuple, TypeVar

from speechmill.corpus.recording import Pair, Recording
from speechmill.corpus.scan import estimate_seconds, scan
from speechmill.corpus.suffixes import stem
from speechmill.errors import SpeechmillError
from speechmill.sampling import longest_whole
from speechmill.seeds import stable_hash

CLIPS_A_SHARD = 256
MOST_SHARDS = 1000  # Snakemake spends a millisecond on each job at every start
CUT_CLIP_SHARE = 0.9  # of a full clip, on average, when a recording is cut at its pauses

Roots = Mapping[str, str]  # the folders that files are relative to
Count = Callable[[int], int]  # from the number of shards that would suit, to the one to use


class Source(NamedTuple):
    """What decoding needs to know of a recording. It has no label, speaker or split."""

    name: str
    root: str
    file: str
    content: str  # a hash of the file
    span: tuple[float, float | None] | None = None
    channel: int | None = None


class PairSource(NamedTuple):
    name: str
    source: str
    clean: str
    clean_content: str
    noisy: str  # empty when noise is to be mixed in
    noisy_content: str
    test_noise: bool


Entry = TypeVar("Entry", Source, PairSource)


@dataclass
class Shard(Generic[Entry]):
    entries: list[Entry] = field(default_factory=list)
    clips: int = 0  # these two are estimates, made before any decoding
    seconds: float = 0


def deal_recordings(
    recordings: list[Recording], roots: Roots, clip_seconds: float, cache: Path, count: Count
) -> list[Shard[Source]]:
    """Recordings that cannot be read are marked as rejected in `recordings`."""
    wanted = [at for at, row in enumerate(recordings) if not (row.rejected or row.unused)]
    paths = [  # os.path.join would take a second on a large corpus
        row.file if row.file.startswith("/") else f"{roots[row.root]}/{row.file}"
        for row in map(recordings.__getitem__, wanted)
    ]
    scanned = scan(paths, cache)
    lengths = estimate_seconds(paths, [file.size for file in scanned], _beside(cache))
    found = []
    for at, file, seconds in zip(wanted, scanned, lengths, strict=True):
        row = recordings[at]
        if file.problem:
            recordings[at] = row._replace(rejected=file.problem)
            continue
        clips, seconds = estimate_clips(row, seconds, clip_seconds)
        source = Source(row.name, row.root, row.file, file.content, row.span, row.channel)
        found.append((source, clips, seconds))
    if not found:
        row = next(row for row in recordings if row.rejected)
        raise SpeechmillError(
            f"no listed recording in {roots['audio']} can be used; {row.file}: {row.rejected}"
        )
    suited = _suited(sum(clips for _, clips, _ in found), files=len(set(paths)))
    shards = [Shard[Source]() for _ in range(count(suited))]
    for source, clips, seconds in found:
        # Spans of one file share a shard, so that it is decoded once.
        _add(shards, stem(source.file) if source.span else source.name, source, clips, seconds)
    for shard in shards:
        shard.entries.sort(key=lambda s: (s.root, s.file, s.span[0] if s.span else -1, s.name))
    return shards


def estimate_clips(row: Recording, seconds: float, clip_seconds: float) -> tuple[int, float]:
    """A recording's clips and seconds, from the estimated `seconds` of its file."""
    if row.span:
        seconds = max(0, min(row.span[1] or seconds, 10 * seconds) - row.span[0])
    whole = seconds <= longest_whole(clip_seconds)
    return 1 if whole else math.ceil(seconds / clip_seconds / CUT_CLIP_SHARE), seconds


def deal_pairs(
    pairs: list[Pair], roots: Roots, cache: Path, count: Count
) -> list[Shard[PairSource]]:
    """Pairs that cannot be read are marked as rejected in `pairs`."""
    paths = {at: pair_paths(pair, roots) for at, pair in enumerate(pairs) if not pair.rejected}
    everything = [path for both in paths.values() for path in both]
    scanned = dict(zip(everything, scan(everything, cache), strict=True))
    for at, both in paths.items():
        for path in both:
            if problem := scanned[path].problem:
                pairs[at] = pairs[at]._replace(rejected=f"{problem} ({os.path.basename(path)})")
    if not (found := [at for at in paths if not pairs[at].rejected]):
        first = pairs[0]
        raise SpeechmillError(
            f"no pair can be used; {first.noisy or first.clean}: {first.rejected}"
        )
    cleans = [paths[at][0] for at in found]
    lengths = estimate_seconds(cleans, [scanned[path].size for path in cleans], _beside(cache))
    shards = [Shard[PairSource]() for _ in range(count(_suited(len(found), files=len(found))))]
    for at, seconds in zip(found, lengths, strict=True):
        pair = pairs[at]
        clean, noisy, *_ = [*(scanned[path].content for path in paths[at]), ""]
        test_noise = pair.split == "test" and not pair.noisy
        source = PairSource(
            pair.name, pair.source, pair.clean, clean, pair.noisy, noisy, test_noise
        )
        _add(shards, pair.name, source, 1, seconds)
    return shards


def pair_paths(pair: Pair, roots: Roots) -> list[str]:
    sides = {"clean": pair.clean, "noisy": pair.noisy}.items()
    return [os.path.join(roots[f"{pair.source}_{side}"], file) for side, file in sides if file]


def shard_of(name: str, count: int) -> int:
    return stable_hash("shard", name) % count


def _add(shards: list[Shard[Entry]], key: str, entry: Entry, clips: int, seconds: float) -> None:
    shard = shards[shard_of(key, len(shards))]
    shard.entries.append(entry)
    shard.clips += clips
    shard.seconds += seconds


def _beside(cache: Path) -> Path:
    return cache.with_suffix(".lengths.json")


def _suited(clips: int, *, files: int) -> int:
    # A job costs a few tenths of a second to start, which a small corpus would notice.
    count = max(round(clips / CLIPS_A_SHARD), math.ceil(min(clips, 64) / 32))
    return min(files, MOST_SHARDS, count)
