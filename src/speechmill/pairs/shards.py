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


class PairSource(NamedTuple):
    """What decoding needs to know of a pair."""

    name: str
    source: str
    clean: str
    clean_content: str
    noisy: str  # empty when noise is to be mixed in
    noisy_content: str
    test_noise: bool
    clean_member: Member | None = None
    noisy_member: Member | None = None

    def side(self, which: str) -> Source:
        """Return the clean or the noisy recording."""
        file, content = getattr(self, which), getattr(self, f"{which}_content")
        member = getattr(self, f"{which}_member")
        return Source(file, f"{self.source}_{which}", file, content, member=member)


def deal_pairs(
    pairs: list[Pair], found: Pairs, cache: Path, count: Count
) -> list[Shard[PairSource]]:
    """Deal some of what was `found`. Any that cannot be read are marked as rejected in `pairs`."""
    files = {at: found.files_of(p) for at, p in enumerate(pairs) if not (p.rejected or p.unused)}
    loose = [path for own in files.values() for path, packed in own if not packed]
    scanned = dict(zip(loose, scan(loose, cache), strict=True))
    for at, own in files.items():
        for path, packed in own:
            if packed:
                scanned[path] = Scanned(packed.member.content, problem=packed.member.problem)
            if problem := scanned[path].problem:
                pairs[at] = pairs[at]._replace(rejected=f"{problem} ({os.path.basename(path)})")
    if not (usable := {at: own for at, own in files.items() if not pairs[at].rejected}):
        first = next((pair for pair in pairs if pair.rejected), pairs[0])
        reason = first.rejected or first.unused
        raise SpeechmillError(f"no pair can be used; {first.noisy or first.clean}: {reason}")

    cleans = [own[0][0] for own in usable.values()]
    sizes = [scanned[path].size for path in cleans]
    lengths = estimate_seconds(cleans, sizes, lengths_beside(cache))
    shards = [
        Shard[PairSource]() for _ in range(count(suited_count(len(usable), files=len(usable))))
    ]
    for (at, own), seconds in zip(usable.items(), lengths, strict=True):
        pair = pairs[at]
        clean, noisy, *_ = [*(scanned[path].content for path, _ in own), ""]
        places = [packed for _, packed in own]
        test_noise = pair.split == "test" and not pair.noisy
        members = map(_member, places)
        source = PairSource(
            pair.name, pair.source, pair.clean, clean, pair.noisy, noisy, test_noise, *members
        )
        shard = shards[shard_of(_stretch(places) or pair.name, len(shards))]
        shard.add(source, 1, places[0].seconds if places[0] else seconds)
    return shards


def _member(packed: Packed | None) -> Member | None:
    return (packed.archive, packed.member.position, packed.member.size) if packed else None


def _stretch(places: list[Packed | None]) -> str:
    """Name the compressed tar that a pair lies in, if any. One job reads it, from its start."""
    in_stretches = [own for own in places if own and own.member.stretch is not None]
    return f"{in_stretches[-1].archive} {in_stretches[-1].run}" if in_stretches else ""
