"""What scoring a corpus takes in either branch: its test set, its shards and its rejects."""

from collections.abc import Sequence
from typing import Any

from speechmill.cli.files import processes_for
from speechmill.config.whole import Config
from speechmill.prepare.screen import check_rejected_share
from speechmill.runtime.errors import say
from speechmill.runtime.machine import usable_cores

SHARDS = 4 * usable_cores()  # at least, so that every core has several
PROCESSES = processes_for(SHARDS)
Scores = dict[str, Any]


def rows_to_score(rows: list[Any], notes: list[str]) -> list[Any]:
    """Print the notes on the corpus, and return its test rows, or all rows if it has none.

    A rejected row with no name stands for a damaged archive or table row. It has no split, and is
    kept because it may have held test recordings.
    """
    for note in notes:
        say(note)
    if any(row.split == "test" for row in rows):
        return [row for row in rows if row.split == "test" or (row.rejected and not row.name)]
    say("the corpus has no test set, so all of it is scored; the model must not have trained on it")
    return rows


def shard_count(suited: int) -> int:
    """Raise the number of shards that suits the corpus to at least `SHARDS`."""
    return max(suited, SHARDS)


def account_for(rejected: Sequence[Any], tried: int, config: Config) -> None:
    """Print why each input was rejected, and stop if they are too many of those tried."""
    for row in rejected:
        say(f"{row.file}: {row.reason}")
    check_rejected_share(rejected, tried, limit=config.max_rejected, listed_in="the lines above")
