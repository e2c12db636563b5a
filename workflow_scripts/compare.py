"""Puts the models' scores side by side, with the settings that differ."""

from pathlib import Path
from typing import Any

from speechmill.workflow.script import Output, run

from speechmill.evaluation.comparison import compare
from speechmill.evaluation.probabilities import read_probabilities
from speechmill.evaluation.side_by_side import as_table
from speechmill.runtime.files import read_json, write_csv


def main(
    metrics: list[Path], probabilities: list[Path], models: dict[str, Any], table: Output
) -> None:
    """Write the comparison to `table`. `models` has each model's settings.

    A model's name is that of the folder that holds its files, and a split's is that of its file.
    """
    scores = {path.parent.name: read_json(path) for path in metrics}
    results = {(path.parent.name, path.stem): read_probabilities(path) for path in probabilities}
    header, rows = as_table(compare(scores, models, results))
    write_csv(table, header, rows)


if __name__ == "__main__":
    run(main)
