"""Splits the enhancement pairs, and indexes their segments."""

from collections.abc import Sequence
from typing import Any

from speechmill.corpus.pair_split import divide_pairs
from speechmill.corpus.screen import check_rejected_share, read_receipts, screen_pairs
from speechmill.corpus.segments import index_segments
from speechmill.files import write_csv
from speechmill.job import Job
from speechmill.layout import PARTS
from speechmill.sampling import SPEECH_RATE


def write_segments(
    job: Job,
    *,
    pairs: list[Any],
    pair_shards: int,
    segment_seconds: float,
    min_seconds: float,
    val_speakers: Sequence[str],
    seed: int,
    max_rejected: float,
) -> None:
    layout = job.layout
    receipts = read_receipts(layout, "pairs", pair_shards)
    usable, rejected = screen_pairs(pairs, receipts)
    failures = [(pair.noisy or pair.clean, pair.rejected) for pair in rejected]
    check_rejected_share(failures, len(pairs), limit=max_rejected, log=job.log)
    size, shortest = round(segment_seconds * SPEECH_RATE), round(min_seconds * SPEECH_RATE)
    split = divide_pairs(usable, receipts, shortest=shortest, val_speakers=val_speakers, seed=seed)

    segments = []
    for part in (*PARTS, "unused"):
        rows: list[tuple[Any, ...]] = [
            (
                p.name,
                p.noisy or p.clean,
                p.speaker,
                *map(receipts[p.name].get, ("shard", "samples")),
            )
            for p in split.parts[part]
        ]
        header = ["clip", "file", "speaker", "shard", "samples"]
        with job.publishing(layout.pair_split(part)) as draft:
            if part == "unused":
                write_csv(draft, [*header, "reason"], ((*r, split.reasons[r[0]]) for r in rows))
                continue
            write_csv(draft, header, rows)
        index = index_segments([row[4] for row in rows], size=size, shortest=shortest)
        segments += [
            (part, rows[at][0], rows[at][3], start) for at, start in zip(*index, strict=True)
        ]
    with job.publishing(layout.segments) as draft:
        write_csv(draft, ["split", "clip", "shard", "start"], segments)

    summary = {
        "inputs": len(pairs),
        "rejected": len(rejected),
        "pairs": {part: len(members) for part, members in split.parts.items()},
        "segments": len(segments),
        "left_out": sum(receipts[pair.name]["samples"] < shortest for pair in usable),
        "notes": split.notes,
    }
    job.publish_json(layout.pairs_summary, summary)
