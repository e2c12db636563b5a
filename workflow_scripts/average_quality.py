"""Averages the shards' speech quality scores."""

from pathlib import Path

from speechmill.workflow.script import Output, run

from speechmill.evaluation.measures import read_scores, summary_of
from speechmill.pairs.table import PairTable
from speechmill.runtime.files import write_json


def main(scores: list[Path], pairs: Path, part: str, means: Output) -> None:
    """Write each measure's mean to `means`, also by the columns of `pairs`.

    `part` names the split that was scored.
    """
    qualities = read_scores(scores)
    conditions = PairTable.read(pairs).conditions(list(qualities))
    write_json(means, summary_of(qualities, part, conditions))


if __name__ == "__main__":
    run(main)
