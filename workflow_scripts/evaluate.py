"""Scores a model's probabilities, for validation and then for test."""

from pathlib import Path

from speechmill.workflow.script import Output, run

from speechmill.corpus.clips import SCORED_PARTS
from speechmill.evaluation.metrics import measure
from speechmill.evaluation.probabilities import read_probabilities
from speechmill.files import write_json


def main(probabilities: list[Path], metrics: Output) -> None:
    scores = {}
    for part, result in zip(SCORED_PARTS, map(read_probabilities, probabilities), strict=True):
        answered = result.truth >= 0
        scores[part] = {"predicted": len(answered)}
        if answered.any():
            scores[part] |= measure(result.values[answered], result.truth[answered], result.labels)
    write_json(metrics, scores)


if __name__ == "__main__":
    run(main)
