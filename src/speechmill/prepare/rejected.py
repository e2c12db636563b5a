"""Lists every input that could not be used, of both branches."""

from typing import Any

from speechmill.corpus.screen import read_receipts, screen, screen_pairs
from speechmill.files import write_csv
from speechmill.job import Job


def list_rejected(
    job: Job,
    *,
    manifest: list[Any] | None = None,
    decoded_to: str = "",
    shards: int = 0,
    pairs: list[Any] | None = None,
    pair_shards: int = 0,
) -> None:
    recordings = screen(manifest or [], read_receipts(job.layout, decoded_to, shards)).rejected
    _, unpaired = screen_pairs(pairs or [], read_receipts(job.layout, "pairs", pair_shards))
    rows = [(row.file, row.rejected, row.label, row.name, "corpus") for row in recordings]
    rows += [(p.noisy or p.clean, p.rejected, "", p.name, "enhancement") for p in unpaired]
    with job.publishing(job.layout.rejected) as draft:
        write_csv(draft, ["file", "reason", "label", "clip", "branch"], sorted(rows))
