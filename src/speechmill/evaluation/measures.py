"""The measures of speech quality, and their means over many utterances."""

from collections.abc import Collection, Iterable
from pathlib import Path
from statistics import fmean

from speechmill.runtime.files import read_json

MEASURES = ("pesq", "stoi", "si_sdr", "ssnr", "csig", "cbak", "covl")
Quality = dict[str, float | None]  # None means that the measure cannot score the utterance


def read_scores(shards: Iterable[Path]) -> dict[str, Quality]:
    """Return each utterance's scores, by its name, from the shards' JSON files."""
    return {clip: scores for path in shards for clip, scores in read_json(path).items()}


def summary_of(files: Collection[Quality], part: str) -> dict[str, object]:
    """Return what `noisy.json` and `enhanced.json` hold: the means, and what they cover."""
    unscored = {name: sum(scores[name] is None for scores in files) for name in MEASURES}
    about = {"pesq_band": "wide", "split": part, "files": len(files), "unscored": unscored}
    return {**mean_quality(files), **about}


def mean_quality(scores: Collection[Quality]) -> Quality:
    """Return each measure's mean over the utterances that it could score, or None if none."""
    means: Quality = {}
    for name in MEASURES:
        values = [utterance[name] for utterance in scores]
        known = [value for value in values if value is not None]
        means[name] = fmean(known) if known else None
    return means
