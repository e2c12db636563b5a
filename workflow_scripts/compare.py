"""Puts the models' scores side by side, with the settings that differ."""

from pathlib import Path
from typing import Any

from speechmill.workflow.script import Output, run

from speechmill.evaluation.comparison import as_table, compare
from speechmill.files import read_json, write_csv


def main(metrics: list[Path], models: dict[str, Any], table: Output) -> None:
    """A model's name is that of the folder that holds its `metrics`."""
    scores = {path.parent.name: read_json(path) for path in metrics}
    write_csv(table, *as_table(compare(scores, models)))


if __name__ == "__main__":
    run(main)
