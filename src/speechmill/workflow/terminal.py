"""The quiet terminal of `speechmill run`. Snakemake's log file still gets every line."""

import logging
import os
import shutil
import sys

from speechmill.runtime.errors import say

ERASE_LINE = "\x1b[K"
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
    quiet = False  # it was asked for
    executing = False  # jobs are to run, and the user has not asked for their details

    def __init__(self) -> None:
        super().__init__()
        self._failures: set[str] = set()

    def hush(self) -> None:
        """Call before Snakemake starts, in its process."""
        self.quiet = True
        logger = logging.getLogger("snakemake.logging")

        def attach(record: logging.LogRecord) -> bool:  # Snakemake has no handlers yet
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
        """The cursor goes back to its start, where the next message overwrites it."""
        if self.is_live:
            sys.stderr.write(f"{ERASE_LINE}{line[: shutil.get_terminal_size().columns - 1]}\r")
            sys.stderr.flush()

    def filter(self, record: logging.LogRecord) -> bool:
        event, text = str(getattr(record, "event", "")), str(record.msg or "").strip()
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
        """A job that was killed has said nothing itself."""
        logs = [*getattr(record, "log", []), *getattr(record, "aux_logs", [])]
        cause = str(getattr(record, "rule_msg", None) or "").strip().partition("\n")[0]
        line = f"{getattr(record, 'rule_name', 'a group of jobs')} failed"
        line += f" ({cause})" * bool(cause) + f"; see {', '.join(map(str, logs))}" * bool(logs)
        if line not in self._failures:
            self._failures.add(line)
            self.draw("")
            say(line)


def can_erase() -> bool:
    return sys.stderr.isatty() and os.environ.get("TERM") != "dumb"


terminal = Terminal()
