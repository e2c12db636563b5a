"""Writes an enhancement model's `metrics.json`."""

from pathlib import Path

from speechmill.workflow.script import Output, run

from speechmill.evaluation.measures import gains, read_scores, summary_of
from speechmill.pairs.table import PairTable
from speechmill.runtime.files import write_json


def main(
    noisy: list[Path],
    enhanced: list[Path],
    from_clean: list[Path],
    pairs: Path,
    part: str,
    metrics: Output,
) -> None:
    """Sum up the shards' scores of each version of the speech, also by the columns of `pairs`.

    `part` names the split that was scored.
    """
    table = PairTable.read(pairs)
    before, after = read_scores(noisy), read_scores(enhanced)
    versions = {
        "noisy": before,
        "enhanced": after,
        "gain": gains(before, after),
        "clean_input": read_scores(from_clean),
    }
    summaries = {
        name: summary_of(scores, part, table.conditions(list(scores)))
        for name, scores in versions.items()
    }
    write_json(metrics, {part: summaries})


if __name__ == "__main__":
    run(main)
