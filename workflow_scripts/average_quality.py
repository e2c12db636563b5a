"""Averages the shards' speech quality scores."""

from pathlib import Path

from speechmill.workflow.script import Output, run

from speechmill.evaluation.measures import read_scores, summary_of
from speechmill.runtime.files import write_json


def main(scores: list[Path], part: str, means: Output) -> None:
    """Write each measure's mean to `means`. `part` names the split that was scored."""
    write_json(means, summary_of(read_scores(scores).values(), part))


if __name__ == "__main__":
    run(main)
