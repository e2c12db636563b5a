"""What a job tells its run. It leaves that in files, which works across a cluster too."""

import os
import time
from contextlib import suppress
from pathlib import Path
from typing import Literal

from speechmill.runtime.seeds import stable_hash

SECONDS_BETWEEN_REPORTS = 2
# It saved a checkpoint further on than where it began; it failed as it would fail again.
News = Literal["advanced", "incurable"]

_file: Path | None = None
_reported = 0.0


def share_file(folder: Path, log: object) -> Path:
    """A job is known by its log."""
    return folder / f"{stable_hash(log):x}.share"


def report_to(file: Path) -> None:
    global _file
    _file = file


def report_share(share: float) -> None:
    """From 0 to 1, of what this process has to do."""
    global _reported
    if _file and time.monotonic() - _reported > SECONDS_BETWEEN_REPORTS:
        _reported = time.monotonic()
        end_if_replaced()
        with suppress(OSError):
            _file.write_text(f"{share:.5f}")


def end_if_replaced() -> None:
    """End this job if a newer run has taken over the output, and so removed this run's folder."""
    if _file and not _file.parent.exists():
        os._exit(1)


def read_share(file: Path) -> float:
    try:
        return float(file.read_text())
    except OSError, ValueError:  # not yet written, or being written
        return 0


def report_news(news: News) -> None:
    if _file:
        with suppress(OSError):
            _file.with_suffix(f".{news}").touch()


def take_news(file: Path, news: News) -> bool:
    """Whether the job has reported it since it was last taken."""
    try:
        file.with_suffix(f".{news}").unlink()
    except FileNotFoundError:
        return False
    return True
