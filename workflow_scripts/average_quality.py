"""Averages the shards' speech quality scores."""

from pathlib import Path

from speechmill.workflow.script import Output, run

from speechmill.evaluation.measures import MEASURES, mean_quality, read_scores
from speechmill.files import write_json


def main(scores: list[Path], part: str, means: Output) -> None:
    files = read_scores(scores).values()
    unscored = {name: sum(one[name] is None for one in files) for name in MEASURES}
    about = {"pesq_band": "wide", "split": part, "files": len(files), "unscored": unscored}
    write_json(means, {**mean_quality(files), **about})


if __name__ == "__main__":
    run(main)
