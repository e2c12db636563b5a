"""Shows a run's progress: as one line that is drawn again, or else as a line now and then."""

import threading
import time
from collections import Counter
from collections.abc import Sequence

from speechmill.runtime.errors import say
from speechmill.runtime.machine import duration
from speechmill.workflow.forecast import Work, seconds_left
from speechmill.workflow.terminal import terminal

BAR = 20  # characters
# Where the line cannot be drawn again, both of these must pass before another is printed.
SECONDS_BETWEEN_LINES = 20
SHARE_BETWEEN_LINES = 0.1


class Display(threading.Thread):
    """A thread that shows the progress of the jobs until it is closed.

    With no `cores`, as on a cluster, as many jobs are taken to run at once as do now.
    """

    def __init__(self, jobs: Sequence[Work], cores: int | None) -> None:
        super().__init__(daemon=True)
        self.jobs = jobs
        self.cores = cores
        self._over = threading.Event()

    def run(self) -> None:
        started = printed_at = time.monotonic()
        share = printed_share = 0.0
        while not self._over.wait(0.5 if terminal.is_live else 2):
            now = time.monotonic()
            running = [job for job in self.jobs if job.is_running]
            cores = self.cores or sum(job.threads for job in running) or 1
            left = seconds_left(self.jobs, cores, now)
            spent = now - started
            share = max(share, min(0.99, spent / (spent + left)))  # it never goes back
            line = self._line(share, left, running)
            if terminal.is_live:
                bar = ("#" * round(share * BAR)).ljust(BAR, "-")
                terminal.draw(f"[{bar}] {line}")
            elif (
                now - printed_at > SECONDS_BETWEEN_LINES
                and share - printed_share > SHARE_BETWEEN_LINES
            ):
                printed_at = now
                printed_share = share
                say(line)

    def close(self) -> None:
        """Stop the thread, and erase its line."""
        self._over.set()
        self.join()
        terminal.draw("")

    def _line(self, share: float, left: float, running: list[Work]) -> str:
        """Return the share done, the time left, the count of jobs, and the running ones' titles."""
        done = sum(1 for job in self.jobs if job.ended is not None)
        line = f"{share:.0%}, about {duration(max(1, left))} left; {done}/{len(self.jobs)} jobs"
        counts = Counter(job.title for job in running)
        doing = ", ".join(f"{title} x{n}" if n > 1 else title for title, n in counts.items())
        return f"{line}; {doing}" if doing else line
