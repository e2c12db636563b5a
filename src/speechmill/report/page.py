"""Puts the sections of `report.html` together."""

import csv
from collections import Counter, defaultdict
from pathlib import Path
from typing import Any

import yaml
from jinja2 import Environment

from speechmill.runtime.machine import duration, versions

REJECTS_SHOWN = 200
LIBRARIES = "snakemake av numpy numba isal lmdb protobuf librosa pydub torch pesq pystoi".split()


def render_page(
    rejected: list[dict[str, str]], benchmarks: Path, config: dict[str, Any], **sections: object
) -> str:
    environment = Environment(autoescape=True, trim_blocks=True, lstrip_blocks=True)
    environment.filters |= {"duration": duration, "show": _show, "yaml": _as_yaml}
    return environment.from_string(Path(__file__).with_suffix(".html").read_text("utf-8")).render(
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
    return "\N{EN DASH}" if value is None else format(value, style)


def _stages(benchmarks: Path) -> dict[str, dict[str, float | None]]:
    """Snakemake's benchmarks, gathered over shards, in the order that the stages ran."""
    rows: dict[str, list[dict[str, str]]] = defaultdict(list)
    for path in sorted(benchmarks.rglob("*.tsv"), key=lambda path: path.stat().st_mtime):
        words = path.relative_to(benchmarks).with_suffix("").parts
        table = csv.DictReader(path.read_text(errors="ignore").splitlines(), delimiter="\t")
        if "max_rss" in (table.fieldnames or []):
            rows[" ".join(words[:-1] if words[-1].isdigit() else words)] += table
    return {
        stage: {
            "jobs": len(own),
            "seconds": sum(_number(row["s"]) for row in own),
            "memory_mb": max(
                (_number(row["max_rss"]) for row in own if _is_long(row)), default=None
            ),
        }
        for stage, own in rows.items()
    }


def _is_long(row: dict[str, str]) -> bool:
    """Snakemake looks at a job's memory when it starts, and next after half a second."""
    return _number(row["s"]) > 0.6


def _number(cell: str | None) -> float:
    return float(cell) if cell and cell[0].isdigit() else 0
