"""Deals recordings into shards by their names alone, so that an edit moves no other.

An archive's members are dealt in runs of neighbours, so that all jobs together read it once.
"""

import math
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from speechmill.config.sampling import longest_whole
from speechmill.corpus.folder import Folder
from speechmill.corpus.recording import Recording
from speechmill.corpus.scan import Scanned, estimate_seconds, scan
from speechmill.corpus.suffixes import stem
from speechmill.runtime.errors import SpeechmillError
from speechmill.runtime.seeds import stable_hash

CLIPS_A_SHARD = 256
MOST_SHARDS = 1000  # Snakemake spends a millisecond on each job at every start
CUT_CLIP_SHARE = 0.9  # of a full clip, on average, when a recording is cut at its pauses

Roots = Mapping[str, str]  # the folders that files are relative to
Run = tuple[object, ...]  # names neighbours in an archive, which one job reads together
Member = tuple[str, int, int]  # an archive, and a recording's position and size there
Count = Callable[[int], int]  # from the number of shards that would suit, to the one to use


class Source(NamedTuple):
    """What decoding needs to know of a recording. It has no label, speaker or split."""

    name: str
    root: str
    file: str
    content: str  # a hash of the file
    span: tuple[float, float | None] | None = None
    channel: int | None = None
    member: Member | None = None


@dataclass
class Shard[Entry]:
    entries: list[Entry] = field(default_factory=list)
    clips: int = 0  # these two are estimates, made before any decoding
    seconds: float = 0

    def add(self, entry: Entry, clips: int, seconds: float) -> None:
        self.entries.append(entry)
        self.clips += clips
        self.seconds += seconds


def deal_recordings(
    recordings: list[Recording],
    roots: Mapping[str, Folder],
    clip_seconds: float,
    cache: Path,
    count: Count,
) -> list[Shard[Source]]:
    """Recordings that cannot be read are marked as rejected in `recordings`."""
    loose: list[tuple[Source, int, float]] = []
    runs: dict[Run, Shard[Source]] = defaultdict(Shard)
    wanted = [at for at, row in enumerate(recordings) if not (row.rejected or row.unused)]
    rows = [recordings[at] for at in wanted]
    for at, row, (file, seconds) in zip(wanted, rows, _scanned(rows, roots, cache), strict=True):
        if file.problem:
            recordings[at] = row._replace(rejected=file.problem)
            continue
        clips, seconds = estimate_clips(row, seconds, clip_seconds)
        source = Source(row.name, row.root, row.file, file.content, row.span, row.channel)
        if packed := roots[row.root].packed.get(row.file):
            member = packed.archive, packed.member.position, packed.member.size
            runs[row.root, packed.archive, packed.run].add(
                source._replace(member=member), clips, seconds
            )
        else:
            loose.append((source, clips, seconds))
    if not (loose or runs):
        row = next(row for row in recordings if row.rejected)
        raise SpeechmillError(
            f"no listed recording in {roots[row.root].root} can be used; {row.file}: {row.rejected}"
        )
    total = sum(clips for _, clips, _ in loose) + sum(run.clips for run in runs.values())
    runs = dict(_halved(runs, total))
    suited = suited_count(total, files=len({source[1:3] for source, _, _ in loose}) + len(runs))
    shards = [Shard[Source]() for _ in range(count(suited))]
    for source, clips, seconds in loose:
        # Spans of one file share a shard, so that it is decoded once.
        key = stem(source.file) if source.span else source.name
        shards[shard_of(key, len(shards))].add(source, clips, seconds)
    _deal_runs(runs, shards, total)
    for shard in shards:
        shard.entries.sort(key=_reading_order)
    return shards


def _scanned(
    rows: list[Recording], roots: Mapping[str, Folder], cache: Path
) -> Iterator[tuple[Scanned, float]]:
    """Each row's file, and its estimated seconds."""
    places = {root: str(folder.root) for root, folder in roots.items()}
    members = [roots[row.root].packed.get(row.file) for row in rows]
    paths = [  # os.path.join would take a second on a large corpus
        row.file if row.file.startswith("/") else f"{places[row.root]}/{row.file}"
        for row, packed in zip(rows, members, strict=True)
        if not packed
    ]
    scanned = scan(paths, cache)
    lengths = estimate_seconds(paths, [file.size for file in scanned], lengths_beside(cache))
    loose = zip(scanned, lengths, strict=True)
    for packed in members:
        yield (Scanned(packed.member.content), packed.seconds) if packed else next(loose)


def _halved(runs: dict[Run, Shard[Source]], total: int) -> Iterator[tuple[Run, Shard[Source]]]:
    """A run that is most of the corpus is worth two jobs, though one must pass over its start."""
    for key, run in runs.items():
        if run.clips <= max(total / 2, CLIPS_A_SHARD):
            yield key, run
            continue
        middle = sorted(run.entries, key=_reading_order)[len(run.entries) // 2].member or ()
        halves = defaultdict(list)
        for source in run.entries:
            halves[(source.member or ()) >= middle].append(source)
        for later, own in halves.items():
            share = len(own) / len(run.entries)
            yield (*key, later), Shard(own, round(share * run.clips), share * run.seconds)


def _deal_runs(runs: dict[Run, Shard[Source]], shards: list[Shard[Source]], total: int) -> None:
    """Runs are too few for chance to even them out, so one whose shard is full takes the next."""
    for key in sorted(runs, key=stable_hash):
        run, first = runs[key], shard_of(repr(key), len(shards))
        room = total / len(shards) - run.clips / 2
        with_room = (own for own in shards[first:] + shards[:first] if own.clips <= room)
        shard = next(with_room, None) or min(shards, key=lambda own: own.clips)
        shard.entries += run.entries
        shard.clips += run.clips
        shard.seconds += run.seconds


def _reading_order(source: Source) -> tuple[object, ...]:
    place = source.member[:2] if source.member else (source.file, -1)
    return source.root, place, source.span[0] if source.span else -1, source.name


def estimate_clips(row: Recording, seconds: float, clip_seconds: float) -> tuple[int, float]:
    """A recording's clips and seconds, from the estimated `seconds` of its file."""
    if row.span:
        seconds = max(0, min(row.span[1] or seconds, 10 * seconds) - row.span[0])
    whole = seconds <= longest_whole(clip_seconds)
    return 1 if whole else math.ceil(seconds / clip_seconds / CUT_CLIP_SHARE), seconds


def shard_of(name: str, count: int) -> int:
    return stable_hash("shard", name) % count


def lengths_beside(cache: Path) -> Path:
    """Return where files' lengths are remembered, given where their hashes are."""
    return cache.with_suffix(".lengths.json")


def suited_count(clips: int, *, files: int) -> int:
    """Return the number of shards that suits so many clips."""
    # A job costs a few tenths of a second to start, which a small corpus would notice.
    count = max(round(clips / CLIPS_A_SHARD), math.ceil(min(clips, 64) / 32))
    return min(files, MOST_SHARDS, count)
