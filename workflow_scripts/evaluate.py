"""Scores a model's probabilities, for validation and then for test."""

from pathlib import Path

from speechmill.workflow.script import Output, run

from speechmill.corpus.clips import SCORED_PARTS
from speechmill.evaluation.metrics import scores_of
from speechmill.evaluation.probabilities import read_probabilities
from speechmill.prepare.own_columns import OwnColumns
from speechmill.runtime.files import write_json


def main(probabilities: list[Path], columns: Path, metrics: Output) -> None:
    """Write both splits' scores to `metrics`, broken down by the user's `columns` too."""
    user_columns = OwnColumns.read(columns)
    scores = [scores_of(read_probabilities(path), user_columns) for path in probabilities]
    write_json(metrics, dict(zip(SCORED_PARTS, scores, strict=True)))


if __name__ == "__main__":
    run(main)
