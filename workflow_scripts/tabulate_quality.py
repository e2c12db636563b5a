"""Puts each utterance's noisy and enhanced scores side by side."""

from pathlib import Path

from speechmill.workflow.script import Output, run

from speechmill.evaluation.measures import MEASURES, read_scores
from speechmill.runtime.files import write_csv


def main(noisy: list[Path], enhanced: list[Path], table: Output) -> None:
    """Write a row for each utterance, from the shards' scores. `enhanced` may be empty."""
    scores = {"noisy": read_scores(noisy)}
    if enhanced:
        scores["enhanced"] = read_scores(enhanced)
    columns = [(version, name) for name in MEASURES for version in scores]
    rows = (
        [clip, *(scores[version][clip][name] for version, name in columns)]
        for clip in sorted(scores["noisy"])
    )
    write_csv(table, ["clip", *map("_".join, columns)], rows)


if __name__ == "__main__":
    run(main)
