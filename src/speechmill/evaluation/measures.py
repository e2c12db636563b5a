"""The measures of speech quality: their means over many utterances, also by condition."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from pathlib import Path
from statistics import fmean
from typing import Any

from speechmill.evaluation.breakdown import by_value
from speechmill.evaluation.dnsmos import RATINGS
from speechmill.evaluation.uncertainty import mean_interval
from speechmill.runtime.files import read_json, write_csv

MEASURES = ("pesq", "stoi", "si_sdr", "ssnr", "csig", "cbak", "covl", "level_db", *RATINGS)
ENOUGH_SPEAKERS = 5  # to take speakers as independent. With fewer, intervals go by files
Quality = dict[str, float | None]  # None means that the measure cannot score the utterance
Qualities = Mapping[str, Quality]  # by the utterance's name
Conditions = Mapping[str, Sequence[str]]  # each column's cells, in the order of the utterances


def read_scores(shards: Iterable[Path]) -> dict[str, Quality]:
    """Return each utterance's scores, in the order of their names, from the shards' JSON files."""
    scores = {clip: scores for path in shards for clip, scores in read_json(path).items()}
    return dict(sorted(scores.items()))


def read_versions(shards: Sequence[Path]) -> dict[str, dict[str, Quality]]:
    """Return the scores of each version of the speech. A shard's folder is named after its own."""
    versions = dict.fromkeys(path.parent.name for path in shards)
    return {
        version: read_scores(path for path in shards if path.parent.name == version)
        for version in versions
    }


def write_scores(path: Path, versions: Mapping[str, Qualities]) -> None:
    """Write a row for each utterance, with each measure of each version of it side by side."""
    columns = [(version, name) for name in MEASURES for version in versions]
    rows = (
        [clip, *(versions[version][clip].get(name) for version, name in columns)]
        for clip in sorted(versions["noisy"])
    )
    write_csv(path, ["clip", *map("_".join, columns)], rows)


def summary_of(
    scores: Qualities, part: str, conditions: Conditions | None = None
) -> dict[str, Any]:
    """Return what `noisy.json` holds: the means with their intervals, overall and by condition."""
    files = list(scores.values())
    conditions = conditions or {}
    speakers = conditions.get("speaker", [""] * len(files))
    unscored = {name: sum(own.get(name) is None for own in files) for name in MEASURES}
    columns = {}
    for column, cells in conditions.items():
        if places := by_value(cells):
            columns[column] = {
                value: _means([files[at] for at in positions], [speakers[at] for at in positions])
                for value, positions in places.items()
            }
    about = {"pesq_band": "wide", "split": part, "unscored": unscored, "columns": columns}
    return _means(files, speakers) | about


def gains(before: Qualities, after: Qualities) -> dict[str, Quality]:
    """Return by how much each measure of each utterance has risen."""
    return {clip: _rise(before[clip], scores) for clip, scores in after.items()}


def independent_units(speakers: Sequence[str]) -> list[str] | list[int]:
    """Return what an interval takes as independent: the speakers if they are enough, or files."""
    if all(speakers) and len(set(speakers)) >= ENOUGH_SPEAKERS:
        return list(speakers)
    return list(range(len(speakers)))


def mean_quality(scores: Collection[Quality]) -> Quality:
    """Return each measure's mean over the utterances that it could score, or None if none."""
    means: Quality = {}
    for name in MEASURES:
        values = [utterance.get(name) for utterance in scores]
        known = [value for value in values if value is not None]
        means[name] = fmean(known) if known else None
    return means


def _rise(before: Quality, after: Quality) -> Quality:
    rises: Quality = {}
    for name in MEASURES:
        old, new = before.get(name), after.get(name)
        rises[name] = None if old is None or new is None else new - old
    return rises


def _means(files: Sequence[Quality], speakers: Sequence[str]) -> dict[str, Any]:
    """Return the means of some utterances, with their count and their 95 % intervals."""
    units = independent_units(speakers)
    intervals = {}
    for name in MEASURES:
        known = [at for at, own in enumerate(files) if own.get(name) is not None]
        values = [files[at][name] or 0.0 for at in known]
        intervals[name] = mean_interval(values, [units[at] for at in known]) if known else None
    over = "speakers" if units == list(speakers) else "files"
    return mean_quality(files) | {
        "files": len(files),
        "intervals": intervals,
        "intervals_over": over,
    }
