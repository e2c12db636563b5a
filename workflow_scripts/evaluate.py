"""Scores a model's probabilities, for validation and then for test."""

from pathlib import Path

from speechmill.workflow.script import Output, run

from speechmill.corpus.clips import SCORED_PARTS
from speechmill.evaluation.metrics import scores_of
from speechmill.evaluation.probabilities import read_probabilities
from speechmill.files import write_json


def main(probabilities: list[Path], metrics: Output) -> None:
    scores = map(scores_of, map(read_probabilities, probabilities))
    write_json(metrics, dict(zip(SCORED_PARTS, scores, strict=True)))


if __name__ == "__main__":
    run(main)
