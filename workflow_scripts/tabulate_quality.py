"""Puts each utterance's noisy and enhanced scores side by side."""

from pathlib import Path

from speechmill.workflow.script import Output, run

from speechmill.evaluation.measures import read_versions, write_scores


def main(scores: list[Path], table: Output) -> None:
    """Write a row for each utterance, from the shards' `scores` of each version."""
    write_scores(table, read_versions(scores))


if __name__ == "__main__":
    run(main)
