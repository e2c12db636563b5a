"""The quiet terminal of `speechmill run`. Snakemake's log file still gets every line."""

import logging
import os
import shutil
import sys

from speechmill.runtime.errors import say

ERASE_LINE = "\x1b[K"
# The starts of Snakemake's messages that are not worth a line, and of those that are.
PREAMBLE = ("Using ", "host:", "Building DAG", "Assuming unrestricted")
WORTH_SHOWING = ("Nothing to be done", "Complete log", "Trying to restart", "Creating conda")
# What Snakemake adds to a failed job's own message.
ECHOES = (
    "CalledProcessError",
    "Exiting because a job",
    "At least one job did not",
    "Removing output",
)


class Terminal(logging.Filter):
    """A filter that hides most of Snakemake's messages, and a line on which to draw progress."""

    quiet = False  # `hush` was called
    executing = False  # jobs are to run, and the user has not asked for their details

    def __init__(self) -> None:
        super().__init__()
        self._failures: set[str] = set()

    def hush(self) -> None:
        """Start filtering Snakemake's messages. Call it before Snakemake starts, in its process."""
        self.quiet = True
        logger = logging.getLogger("snakemake.logging")

        # Snakemake has no handlers yet, so the filter is attached when it logs a message.
        def attach(record: logging.LogRecord) -> bool:
            for handler in logger.handlers:
                if handler.name == "DefaultStreamHandler":
                    handler.addFilter(self)
            return True

        logger.addFilter(attach)

    @property
    def is_live(self) -> bool:
        """Whether there is a line that can be drawn again."""
        return self.quiet and self.executing and can_erase()

    def draw(self, line: str) -> None:
        """Draw the line of progress, or with "" erase it.

        The cursor goes back to its start, where the next message overwrites it.
        """
        if self.is_live:
            width = shutil.get_terminal_size().columns - 1
            sys.stderr.write(f"{ERASE_LINE}{line[:width]}\r")
            sys.stderr.flush()

    def filter(self, record: logging.LogRecord) -> bool:
        """Tell whether to show one of Snakemake's messages."""
        event = str(getattr(record, "event", ""))
        text = str(record.msg or "").strip()
        if not self.executing:
            return event != "workflow_started" and not text.startswith(PREAMBLE)
        if event in ("job_error", "group_error"):
            self._name_failure(record)
            return False
        chatter = record.levelno < logging.WARNING and not text.startswith(WORTH_SHOWING)
        if chatter or any(echo in text for echo in ECHOES):
            return False
        self.draw("")
        return True

    def _name_failure(self, record: logging.LogRecord) -> None:
        """Say once which job failed, since one that was killed has said nothing itself."""
        logs = [*getattr(record, "log", []), *getattr(record, "aux_logs", [])]
        cause = str(getattr(record, "rule_msg", None) or "").strip().partition("\n")[0]
        line = f"{getattr(record, 'rule_name', 'a group of jobs')} failed"
        if cause:
            line += f" ({cause})"
        if logs:
            line += f"; see {', '.join(map(str, logs))}"
        if line not in self._failures:
            self._failures.add(line)
            self.draw("")
            say(line)


def can_erase() -> bool:
    """Tell whether standard error is a terminal that can erase a line."""
    return sys.stderr.isatty() and os.environ.get("TERM") != "dumb"


terminal = Terminal()
