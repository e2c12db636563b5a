"""Deals recordings into shards by their names alone, so that editing one moves no other.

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
FEW_SHARDS = 8  # beyond so many, shards grow to twice that size before they grow in number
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
    """The entries that one job works on, with an estimate of how much work they are."""

    entries: list[Entry] = field(default_factory=list)
    clips: int = 0  # these two are estimates, made before any decoding
    seconds: float = 0

    def add(self, entry: Entry, clips: int, seconds: float) -> None:
        """Add an entry, with the clips and seconds that it is expected to give."""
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
    """Deal the recordings that are in use into shards, each sorted in the order of reading.

    Recordings that cannot be read are marked as rejected in `recordings`. `cache` is where files'
    hashes are remembered, and `count` has the last word on the number of shards.
    """
    loose: list[tuple[Source, int, float]] = []  # in no archive; each with its clips and seconds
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
            run = runs[row.root, packed.archive, packed.run]
            run.add(source._replace(member=member), clips, seconds)
        else:
            loose.append((source, clips, seconds))
    if not (loose or runs):
        row = next(row for row in recordings if row.rejected)
        raise SpeechmillError(
            f"no listed recording in {roots[row.root].root} can be used; {row.file}: {row.rejected}"
        )
    total = sum(clips for _, clips, _ in loose) + sum(run.clips for run in runs.values())
    runs = dict(_halved(runs, total))
    loose_files = len({(source.root, source.file) for source, _, _ in loose})
    suited = suited_count(total, files=loose_files + len(runs))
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
    """Yield what is known of each row's file, such as its hash, and its estimated seconds."""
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
    """Yield the runs, with any that holds most of the `total` clips cut in two.

    Such a run is worth two jobs, though the second must pass over the first half.
    """
    for key, run in runs.items():
        if run.clips <= max(total / 2, CLIPS_A_SHARD):
            yield key, run
            continue
        # Every source in a run is a member; `or ()` is for the type checker.
        in_order = sorted(run.entries, key=_reading_order)
        middle = in_order[len(in_order) // 2].member or ()
        halves = defaultdict(list)
        for source in run.entries:
            is_later = (source.member or ()) >= middle
            halves[is_later].append(source)
        for is_later, half in halves.items():
            share = len(half) / len(run.entries)
            yield (*key, is_later), Shard(half, round(share * run.clips), share * run.seconds)


def _deal_runs(runs: dict[Run, Shard[Source]], shards: list[Shard[Source]], total: int) -> None:
    """Add each run to the shard that its hash picks, or if that is full, to the next with room.

    Runs are too few for chance to even them out.
    """
    for key in sorted(runs, key=stable_hash):
        run = runs[key]
        first = shard_of(repr(key), len(shards))
        # A shard has room if half of the run would fit within an even share.
        fullest_allowed = total / len(shards) - run.clips / 2
        candidates = shards[first:] + shards[:first]
        with_room = (shard for shard in candidates if shard.clips <= fullest_allowed)
        shard = next(with_room, None) or min(shards, key=lambda shard: shard.clips)
        shard.entries += run.entries
        shard.clips += run.clips
        shard.seconds += run.seconds


def _reading_order(source: Source) -> tuple[object, ...]:
    """Return a key that sorts sources so that each archive and each file is read forwards."""
    place = source.member[:2] if source.member else (source.file, -1)
    start = source.span[0] if source.span else -1  # a whole file comes before its spans
    return source.root, place, start, source.name


def estimate_clips(row: Recording, seconds: float, clip_seconds: float) -> tuple[int, float]:
    """Estimate a recording's clips and seconds, from the estimated `seconds` of its file."""
    if row.span:
        start, end = row.span
        # A span's end is believed, up to ten times the file's estimated length.
        seconds = max(0, min(end or seconds, 10 * seconds) - start)
    if seconds <= longest_whole(clip_seconds):
        return 1, seconds
    return math.ceil(seconds / clip_seconds / CUT_CLIP_SHARE), seconds


def shard_of(name: str, count: int) -> int:
    """Return which of `count` shards a name falls in, by its hash."""
    return stable_hash("shard", name) % count


def lengths_beside(cache: Path) -> Path:
    """Return where files' lengths are remembered, given where their hashes are."""
    return cache.with_suffix(".lengths.json")


def suited_count(clips: int, *, files: int) -> int:
    """Return the number of shards that suits so many clips, with at most one for each file."""
    # A job costs a few tenths of a second to start, so jobs should be neither many nor tiny.
    for_small_corpus = math.ceil(min(clips, 64) / 32)
    of_usual_size = min(round(clips / CLIPS_A_SHARD), FEW_SHARDS)
    of_double_size = round(clips / (2 * CLIPS_A_SHARD))
    count = max(for_small_corpus, of_usual_size, of_double_size)
    return min(files, MOST_SHARDS, count)
