"""Deals pairs into shards by their names alone, so that an edit moves no other."""

import os
from pathlib import Path
from typing import NamedTuple

from speechmill.corpus.folder import Packed
from speechmill.corpus.recording import Pair
from speechmill.corpus.scan import Scanned, estimate_seconds, scan
from speechmill.pairs.found import Pairs
from speechmill.prepare.shards import (
    Count,
    Member,
    Shard,
    Source,
    lengths_beside,
    shard_of,
    suited_count,
)
from speechmill.runtime.errors import SpeechmillError

# A pair's files, clean first: the path of each, and its place if it lies in an archive.
Files = list[tuple[str, Packed | None]]


class PairSource(NamedTuple):
    """What decoding needs to know of a pair."""

    name: str
    source: str
    clean: str
    clean_content: str  # a hash of the file
    noisy: str  # empty when noise is to be mixed in
    noisy_content: str
    test_noise: bool  # whether it is mixed with the noises and rooms that are kept for testing
    clean_member: Member | None = None
    noisy_member: Member | None = None

    def side(self, which: str) -> Source:
        """Return the clean or the noisy recording."""
        file = getattr(self, which)
        content = getattr(self, f"{which}_content")
        member = getattr(self, f"{which}_member")
        return Source(file, f"{self.source}_{which}", file, content, member=member)


def deal_pairs(
    pairs: list[Pair], found: Pairs, cache: Path, count: Count
) -> list[Shard[PairSource]]:
    """Deal `pairs`, which are some of those `found`, into shards.

    Any that cannot be read are marked as rejected in `pairs`. `cache` remembers the files' hashes,
    and `count` turns the number of shards that would suit into the number to use.
    """
    wanted = {
        at: found.files_of(pair)
        for at, pair in enumerate(pairs)
        if not (pair.rejected or pair.unused)
    }
    scanned = _scan_and_reject(pairs, wanted, cache)
    usable = {at: files for at, files in wanted.items() if not pairs[at].rejected}
    if not usable:
        first = next((pair for pair in pairs if pair.rejected), pairs[0])
        reason = first.rejected or first.unused
        raise SpeechmillError(f"no pair can be used; {first.noisy or first.clean}: {reason}")

    cleans = [files[0][0] for files in usable.values()]  # the path of each clean file
    sizes = [scanned[path].size for path in cleans]
    lengths = estimate_seconds(cleans, sizes, lengths_beside(cache))
    shard_count = count(suited_count(len(usable), files=len(usable)))
    shards = [Shard[PairSource]() for _ in range(shard_count)]
    for (at, files), seconds in zip(usable.items(), lengths, strict=True):
        places = [packed for _, packed in files]
        if places[0]:  # a clean file in an archive has its estimate from there
            seconds = places[0].seconds
        key = _stretch(places) or pairs[at].name
        shard = shards[shard_of(key, len(shards))]
        shard.add(_pair_source(pairs[at], files, scanned), 1, seconds)
    return shards


def _scan_and_reject(
    pairs: list[Pair], wanted: dict[int, Files], cache: Path
) -> dict[str, Scanned]:
    """Return the scan of each wanted file, and reject the pairs of those that cannot be read.

    `wanted` is keyed by places in `pairs`.
    """
    loose = [path for files in wanted.values() for path, packed in files if not packed]
    scanned = dict(zip(loose, scan(loose, cache), strict=True))
    for at, files in wanted.items():
        for path, packed in files:
            if packed:
                scanned[path] = Scanned(packed.member.content, problem=packed.member.problem)
            if problem := scanned[path].problem:
                pairs[at] = pairs[at]._replace(rejected=f"{problem} ({os.path.basename(path)})")
    return scanned


def _pair_source(pair: Pair, files: Files, scanned: dict[str, Scanned]) -> PairSource:
    """Return what decoding needs of a pair, which has one file if noise is to be mixed in."""
    contents = [scanned[path].content for path, _ in files]
    members = [_member(packed) for _, packed in files]
    has_noisy = len(files) > 1
    return PairSource(
        name=pair.name,
        source=pair.source,
        clean=pair.clean,
        clean_content=contents[0],
        noisy=pair.noisy,
        noisy_content=contents[1] if has_noisy else "",
        test_noise=pair.split == "test" and not pair.noisy,
        clean_member=members[0],
        noisy_member=members[1] if has_noisy else None,
    )


def _member(packed: Packed | None) -> Member | None:
    return (packed.archive, packed.member.position, packed.member.size) if packed else None


def _stretch(places: list[Packed | None]) -> str:
    """Name the compressed tar or the group of rows that a pair lies in, or return "" for none.

    It has to be read from its start, so all its pairs go to one job.
    """
    in_stretches = [place for place in places if place and place.member.stretch is not None]
    return f"{in_stretches[-1].archive} {in_stretches[-1].run}" if in_stretches else ""
