"""Writes the split's lists."""

from collections import Counter
from typing import Any

from speechmill.corpus.screen import Clip, check_rejected_share, read_receipts, screen
from speechmill.corpus.split import divide
from speechmill.errors import SpeechmillError
from speechmill.files import write_csv, write_lines
from speechmill.job import Job
from speechmill.layout import PARTS
from speechmill.settings import SplitSettings

HEADER = ["clip", "file", "label", "speaker", "shard", "seconds"]


def write_split(
    job: Job,
    *,
    manifest: list[Any],
    decoded_to: str,
    shards: int,
    split: SplitSettings,
    seed: int,
    max_rejected: float,
) -> None:
    layout = job.layout
    screened = screen(manifest, read_receipts(layout, decoded_to, shards))
    failures = [(row.file, row.rejected) for row in screened.rejected]
    tried = len(manifest) - len(screened.unused)
    check_rejected_share(failures, tried, limit=max_rejected, log=job.log)
    rows = [clip.recording for clip in screened.clips]
    labels = sorted({row.label for row in rows if row.split != "test"})
    if not labels:
        raise SpeechmillError(f"no labelled recording could be used; see {layout.rejected}")
    result = divide(screened.clips, labels, split, seed=seed)

    parts: dict[str, list[Clip]] = {part: getattr(result, part) for part in PARTS}
    unused: list[tuple[Any, ...]] = [(*_row(clip), reason) for clip, reason in result.unused]
    unused += [(r.name, r.file, r.label, r.speaker, "", "", r.unused) for r in screened.unused]
    for part, clips in parts.items():
        with job.publishing(layout.split(part)) as draft:
            write_csv(draft, HEADER, sorted(map(_row, clips)))
    with job.publishing(layout.split("unused")) as draft:
        write_csv(draft, [*HEADER, "reason"], sorted(unused, key=lambda row: row[:2]))
    with job.publishing(layout.labels) as draft:
        write_lines(draft, labels)

    used = len({clip.recording.name for clips in parts.values() for clip in clips})
    summary = {
        "inputs": len(manifest),
        "used": used,
        "unused": len(manifest) - used - len(failures),
        "rejected": len(failures),
        "classes": len(labels),
        "clips": {part: len(clips) for part, clips in parts.items()} | {"unused": len(unused)},
        "unused_because": dict(sorted(Counter(row[-1] for row in unused).items())),
        "unknown_test_labels": sorted({row.label for row in rows} - {"", *labels}),
        "emptied_classes": sorted(
            {row.label for row in screened.rejected if row.split != "test"} - {"", *labels}
        ),
    }
    job.publish_json(layout.split_summary, summary)


def _row(clip: Clip) -> tuple[str, str, str, str, str, float]:
    row = clip.recording
    return clip.name, row.file, row.label, row.speaker, clip.shard, clip.seconds
