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
SECONDS_BETWEEN_LINES, SHARE_BETWEEN_LINES = 20, 0.1


class Display(threading.Thread):
    """With no `cores`, as on a cluster, as many jobs are taken to run at once as do now."""

    def __init__(self, jobs: Sequence[Work], cores: int | None) -> None:
        super().__init__(daemon=True)
        self.jobs, self.cores, self._over = jobs, cores, threading.Event()

    def run(self) -> None:
        started = said = time.monotonic()
        share = share_said = 0.0
        while not self._over.wait(0.5 if terminal.is_live else 2):
            now, running = time.monotonic(), [job for job in self.jobs if job.is_running]
            left = seconds_left(self.jobs, self.cores or sum(j.threads for j in running) or 1, now)
            share = max(share, min(0.99, (now - started) / (now - started + left)))
            done = sum(job.ended is not None for job in self.jobs)
            counts = Counter(job.title for job in running)
            doing = ", ".join(f"{title} x{n}" if n > 1 else title for title, n in counts.items())
            line = f"{share:.0%}, about {duration(max(1, left))} left; {done}/{len(self.jobs)} jobs"
            line += f"; {doing}" * bool(doing)
            if terminal.is_live:
                terminal.draw(f"[{'#' * round(share * BAR):-<{BAR}}] {line}")
            elif now - said > SECONDS_BETWEEN_LINES and share - share_said > SHARE_BETWEEN_LINES:
                said, share_said = now, share
                say(line)

    def close(self) -> None:
        self._over.set()
        self.join()
        terminal.draw("")
