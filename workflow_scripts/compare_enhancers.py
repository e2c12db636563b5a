"""Puts the enhancement models' scores side by side, with the settings that differ."""

from pathlib import Path
from typing import Any

from speechmill.workflow.script import Output, run

from speechmill.evaluation.enhancers import compare_enhancers
from speechmill.evaluation.measures import read_versions
from speechmill.evaluation.side_by_side import as_table
from speechmill.pairs.table import PairTable
from speechmill.runtime.files import write_csv


def main(scores: list[Path], pairs: Path, models: dict[str, Any], table: Output) -> None:
    """Write the comparison to `table`. `models` has each model's settings."""
    rows = compare_enhancers(read_versions(scores), models, PairTable.read(pairs))
    write_csv(table, *as_table(rows))


if __name__ == "__main__":
    run(main)
