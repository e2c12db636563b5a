"""Builds `report.html` from whichever results exist."""

import platform
from collections import Counter, defaultdict
from importlib.metadata import distributions
from pathlib import Path
from typing import Any

import yaml
from jinja2 import Environment

from speechmill import __version__
from speechmill.files import read_csv, read_json
from speechmill.job import Job
from speechmill.layout import ENHANCER, Layout
from speechmill.machine import duration
from speechmill.report import media
from speechmill.report.enhancement import enhancement_section
from speechmill.report.language import corpus_section, models_section
from speechmill.settings import Frontend, restore

REJECTS_SHOWN = 200
LIBRARIES = "snakemake av numpy numba isal lmdb protobuf librosa pydub torch pesq pystoi".split()


def write_report(
    job: Job,
    *,
    models: list[str],
    pictures: list[Any],
    decoded_to: str | None,
    pair_shards: int,
    versions: list[str],
) -> None:
    layout = job.layout
    frontends = [restore(Frontend, frontend) for frontend in pictures]
    rejected = read_csv(layout.rejected)
    trained = [*models, ENHANCER] if "enhanced" in versions else models
    installed = {package.name.lower(): package.version for package in distributions()}
    environment = Environment(autoescape=True, trim_blocks=True, lstrip_blocks=True)
    environment.filters |= {"duration": duration, "show": _show}
    page = environment.from_string(Path(__file__).with_suffix(".html").read_text("utf-8")).render(
        corpus=decoded_to and corpus_section(layout, decoded_to, frontends),
        models=decoded_to and models_section(layout, decoded_to, models),
        enhancement=pair_shards and enhancement_section(layout, pair_shards, versions),
        rejected=rejected[:REJECTS_SHOWN],
        causes=Counter(row["reason"].partition(":")[0] for row in rejected),
        curves={
            name: media.data_url("image/png", layout.curves(name).read_bytes())
            for name in trained
            if layout.curves(name).exists()
        },
        stages=_stages(layout),
        config=yaml.safe_dump(job.config, sort_keys=False, allow_unicode=True),
        versions={"speechmill": __version__, "Python": platform.python_version()}
        | {name: installed[name] for name in LIBRARIES if name in installed},
    )
    with job.publishing(layout.report) as draft:
        draft.write_text(page, encoding="utf-8", errors="backslashreplace")


def _show(value: float | None, style: str = "") -> str:
    return "\N{EN DASH}" if value is None else format(value, style)


def _stages(layout: Layout) -> dict[str, dict[str, float]]:
    """Time and memory of each job's latest run, gathered over shards, in the order they ran."""
    jobs = defaultdict(list)
    for path in sorted(layout.usage.glob("*.json"), key=lambda path: path.stat().st_mtime):
        words = path.stem.split(".")
        jobs[" ".join(words[:-1] if words[-1].isdigit() else words)].append(read_json(path))
    return {
        stage: {
            "jobs": len(usages),
            "seconds": sum(usage["seconds"] for usage in usages),
            "memory_mb": max(usage["memory_mb"] for usage in usages),
        }
        for stage, usages in jobs.items()
    }
