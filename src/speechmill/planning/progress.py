"""Adds the time left to Snakemake's count of finished jobs. Training reports its own."""

import logging
import sys
import time
from collections.abc import Callable

from speechmill.machine import duration

SECONDS_BETWEEN_LINES = 10


def show_time_left(logger: logging.Logger, work_left: Callable[[], float]) -> None:
    """`work_left` is in megabytes still to be written, which is what preparation's time follows."""
    total = work_left()
    started = said = time.monotonic()

    def on_record(record: logging.LogRecord) -> bool:
        nonlocal said
        if hasattr(record, "done") and (now := time.monotonic()) - said > SECONDS_BETWEEN_LINES:
            said, left = now, work_left()
            if 0 < left < total:
                rest = duration((now - started) * left / (total - left))
                done = 1 - left / total
                print(
                    f"speechmill: {done:.0%} prepared; about {rest} left",
                    file=sys.stderr,
                )
        return True

    logger.addFilter(on_record)
