"""Plots a model's loss and accuracy over its training."""

from pathlib import Path

from speechmill.workflow.script import Output, run

from speechmill.report.figures import curves
from speechmill.runtime.files import read_csv


def main(history: Path, name: str, plot: Output) -> None:
    """Draw the training `history` of the model called `name`, and save the picture as `plot`."""
    curves(name, read_csv(history)).savefig(plot, dpi=110)


if __name__ == "__main__":
    run(main)
