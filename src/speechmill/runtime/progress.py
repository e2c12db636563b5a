"""A job's reports to the run that started it. They are files, so they work on a cluster too."""

import os
import time
from contextlib import suppress
from pathlib import Path
from typing import Literal

from speechmill.runtime.seeds import stable_hash

SECONDS_BETWEEN_REPORTS = 2
# advanced: the job saved a checkpoint further on than where it began.
# incurable: the job failed, and another try would fail in the same way.
News = Literal["advanced", "incurable"]

_file: Path | None = None  # where this process reports; None outside a job
_reported = 0.0  # when it last did so


def share_file(folder: Path, log: object) -> Path:
    """Return the file in which a job reports the share of its work done. Its log identifies it."""
    return folder / f"{stable_hash(log):x}.share"


def report_to(file: Path) -> None:
    """Send this process's reports to `file`. Until this is called, they are dropped."""
    global _file
    _file = file


def report_share(share: float) -> None:
    """Report the share of its work that this process has done, from 0 to 1, unless it just has."""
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
    """Return the share of its work that a job last reported, or 0 if there is no report."""
    try:
        return float(file.read_text())
    except OSError, ValueError:  # not yet written, or being written
        return 0


def report_news(news: News) -> None:
    """Leave news for the run, as an empty file beside this job's share file."""
    if _file:
        with suppress(OSError):
            _file.with_suffix(f".{news}").touch()


def take_news(file: Path, news: News) -> bool:
    """Tell whether the job with this share file has reported the news, and clear the report."""
    try:
        file.with_suffix(f".{news}").unlink()
    except FileNotFoundError:
        return False
    return True
