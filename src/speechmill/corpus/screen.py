"""Joins the manifest with what decoding found: usable clips, and reasons for the rest."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

from speechmill.corpus.recording import Pair, Recording
from speechmill.errors import SpeechmillError, first_few
from speechmill.files import read_json, write_csv
from speechmill.layout import Layout, shard_names

Receipts = Mapping[str, dict[str, Any]]


class Clip(NamedTuple):
    name: str
    recording: Recording
    shard: str
    sound: str  # a hash of its samples
    seconds: float


@dataclass
class Screened:
    clips: list[Clip] = field(default_factory=list)
    unused: list[Recording] = field(default_factory=list)
    rejected: list[Recording] = field(default_factory=list)


def read_receipts(layout: Layout, destination: str, shards: int) -> Receipts:
    """What became of each decoded recording, by its name."""
    return {
        name: receipt | {"shard": shard}
        for shard in shard_names(shards)
        for name, receipt in read_json(layout.receipt(destination, shard)).items()
    }


def screen(manifest: Iterable[Sequence[Any]], receipts: Receipts) -> Screened:
    result = Screened()
    decoded: list[tuple[Recording, list[Clip]]] = []
    for row in map(Recording._make, manifest):
        if row.unused:
            result.unused.append(row)
        elif reason := row.rejected or receipts[row.name].get("rejected"):
            result.rejected.append(row._replace(rejected=reason))
        else:
            receipt = receipts[row.name]
            clips = [
                Clip(clip["name"], row, receipt["shard"], clip["sound"], clip["seconds"])
                for clip in receipt["clips"]
            ]
            decoded.append((row, clips))

    labelled: dict[str, dict[str, str]] = defaultdict(dict)
    for row, clips in decoded:
        for clip in clips if row.label else []:
            labelled[clip.sound].setdefault(row.label, row.file)
    for row, clips in decoded:
        rivals = [
            f"the same audio is labelled {label} in {file}"
            for clip in clips
            for label, file in labelled.get(clip.sound, {}).items()
            if row.label and label != row.label
        ]
        if rivals:
            result.rejected.append(row._replace(rejected=min(rivals)))
        else:
            result.clips += clips
    return result


def screen_pairs(
    pairs: Iterable[Sequence[Any]], receipts: Receipts
) -> tuple[list[Pair], list[Pair]]:
    """The usable pairs and the rejected ones."""
    rows = [
        pair._replace(rejected=pair.rejected or receipts[pair.name].get("rejected", ""))
        for pair in map(Pair._make, pairs)
    ]
    return [pair for pair in rows if not pair.rejected], [pair for pair in rows if pair.rejected]


def check_rejected_share(
    rejected: Sequence[tuple[str, str]], tried: int, *, limit: float, log: Path
) -> None:
    """Stop when so many (file, reason) failed that the corpus or the config is likely at fault."""
    if len(rejected) <= limit * tried:
        return
    write_csv(log, ["file", "reason"], rejected)
    causes = Counter(reason.partition(":")[0] for _, reason in rejected)
    common = first_few((f"{cause} ({count})" for cause, count in causes.most_common()), 3)
    raise SpeechmillError(
        f"{len(rejected)} of {tried} inputs were rejected, more than max_rejected: {limit}. "
        f"Causes: {common}; for example {rejected[0][0]}. All are in {log}"
    )
