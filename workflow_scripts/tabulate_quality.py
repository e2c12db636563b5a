"""Puts each utterance's noisy and enhanced scores side by side."""

from pathlib import Path

from speechmill.workflow.script import Output, run

from speechmill.evaluation.measures import MEASURES, read_scores
from speechmill.runtime.files import write_csv


def main(noisy: list[Path], enhanced: list[Path], table: Output) -> None:
    scores = {"noisy": read_scores(noisy)} | (
        {"enhanced": read_scores(enhanced)} if enhanced else {}
    )
    columns = [(version, name) for name in MEASURES for version in scores]
    rows = (
        [clip, *(scores[version][clip][name] for version, name in columns)]
        for clip in sorted(scores["noisy"])
    )
    write_csv(table, ["clip", *map("_".join, columns)], rows)


if __name__ == "__main__":
    run(main)
