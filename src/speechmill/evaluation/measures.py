"""The measures of speech quality, and their means over many utterances."""

from collections.abc import Collection, Iterable
from pathlib import Path
from statistics import fmean

from speechmill.runtime.files import read_json

MEASURES = ("pesq", "stoi", "si_sdr", "ssnr", "csig", "cbak", "covl")
Quality = dict[str, float | None]  # None means that the measure cannot score the utterance


def read_scores(shards: Iterable[Path]) -> dict[str, Quality]:
    return {clip: scores for path in shards for clip, scores in read_json(path).items()}


def summary_of(files: Collection[Quality], part: str) -> dict[str, object]:
    """As in `noisy.json` and `enhanced.json`."""
    unscored = {name: sum(one[name] is None for one in files) for name in MEASURES}
    about = {"pesq_band": "wide", "split": part, "files": len(files), "unscored": unscored}
    return {**mean_quality(files), **about}


def mean_quality(scores: Collection[Quality]) -> Quality:
    known = {name: [v for one in scores if (v := one[name]) is not None] for name in MEASURES}
    return {name: fmean(values) if values else None for name, values in known.items()}
