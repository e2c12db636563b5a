"""Gathers the shards' speech quality scores into means, and into one table."""

from statistics import fmean

from speechmill.files import read_json, write_csv
from speechmill.job import Job
from speechmill.layout import Layout, shard_names

MEASURES = ("pesq", "stoi", "si_sdr", "ssnr", "csig", "cbak", "covl")


def average_quality(job: Job, *, version: str, pair_shards: int, part: str) -> None:
    files = read_scores(job.layout, version, pair_shards).values()
    known = {name: [v for scores in files if (v := scores[name]) is not None] for name in MEASURES}
    means = {name: fmean(values) if values else None for name, values in known.items()}
    about = {
        "pesq_band": "wide",
        "split": part,
        "files": len(files),
        "unscored": {name: len(files) - len(values) for name, values in known.items()},
    }
    job.publish_json(job.layout.quality(version), means | about)


def tabulate_quality(job: Job, *, versions: list[str], pair_shards: int) -> None:
    scores = {version: read_scores(job.layout, version, pair_shards) for version in versions}
    columns = [(version, name) for name in MEASURES for version in versions]
    rows = (
        [clip, *(scores[version][clip][name] for version, name in columns)]
        for clip in sorted(scores["noisy"])
    )
    with job.publishing(job.layout.quality_table) as draft:
        write_csv(draft, ["clip", *map("_".join, columns)], rows)


def read_scores(layout: Layout, version: str, shards: int) -> dict[str, dict[str, float | None]]:
    return {
        clip: scores
        for shard in shard_names(shards)
        for clip, scores in read_json(layout.shard_quality(version, shard)).items()
    }
