"""Puts the sections of `report.html` together."""

import csv
from collections import Counter, defaultdict
from pathlib import Path
from typing import Any

import yaml
from jinja2 import Environment

from speechmill.runtime.machine import duration, versions

REJECTS_SHOWN = 200
LIBRARIES = "snakemake av numpy numba isal lmdb protobuf librosa torch pesq pystoi".split()


def render_page(
    rejected: list[dict[str, str]], benchmarks: Path, config: dict[str, Any], **sections: object
) -> str:
    """Return the report's HTML, by filling in `page.html`. Each section is a variable there.

    `rejected` has the rows of rejected.csv, and `benchmarks` is the folder of Snakemake's timings.
    """
    environment = Environment(autoescape=True, trim_blocks=True, lstrip_blocks=True)
    environment.filters |= {"duration": duration, "show": _show, "yaml": _as_yaml}
    template = environment.from_string(Path(__file__).with_suffix(".html").read_text("utf-8"))
    return template.render(
        **sections,
        rejected=rejected[:REJECTS_SHOWN],
        causes=Counter(row["reason"].partition(":")[0] for row in rejected),
        stages=_stages(benchmarks),
        config=config,
        versions=versions(LIBRARIES),
    )


def _as_yaml(settings: object) -> str:
    return yaml.safe_dump(settings, sort_keys=False, allow_unicode=True)


def _show(value: float | None, style: str = "") -> str:
    """Format a number, or return a dash for a missing one."""
    return "\N{EN DASH}" if value is None else format(value, style)


def _stages(benchmarks: Path) -> dict[str, dict[str, float | None]]:
    """Return each stage's jobs, total seconds and peak memory, in the order that the stages ran.

    They come from Snakemake's benchmarks. The memory is None if no job was long enough to measure.
    """
    rows: dict[str, list[dict[str, str]]] = defaultdict(list)
    for path in sorted(benchmarks.rglob("*.tsv"), key=lambda path: path.stat().st_mtime):
        words = path.relative_to(benchmarks).with_suffix("").parts
        table = csv.DictReader(path.read_text(errors="ignore").splitlines(), delimiter="\t")
        if "max_rss" in (table.fieldnames or []):
            if words[-1].isdigit():  # a shard's number
                words = words[:-1]
            rows[" ".join(words)] += table
    stages: dict[str, dict[str, float | None]] = {}
    for stage, jobs in rows.items():
        memories = [_number(job["max_rss"]) for job in jobs if _is_long(job)]
        stages[stage] = {
            "jobs": len(jobs),
            "seconds": sum(_number(job["s"]) for job in jobs),
            "memory_mb": max(memories, default=None),
        }
    return stages


def _is_long(row: dict[str, str]) -> bool:
    """Tell whether a job ran long enough for its memory to be measured.

    Snakemake looks at a job's memory when it starts, and next after half a second.
    """
    return _number(row["s"]) > 0.6


def _number(cell: str | None) -> float:
    """Return a benchmark's cell as a number, or 0 if it holds none."""
    return float(cell) if cell and cell[0].isdigit() else 0
