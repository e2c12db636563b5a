"""The time that a run has left: each job's estimate, corrected by the jobs that have run."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from speechmill.runtime.progress import read_share

TRUSTED_SHARE = 0.05  # before that, a job's time is mostly its start-up
PRIOR_SECONDS = 20  # of evidence that the estimates are right, so that quick jobs cannot sway them


@dataclass
class Work:
    """A job. Times are in seconds, on one clock."""

    rule: str
    title: str
    expected: float
    threads: int
    share_file: Path
    started: float | None = None
    ended: float | None = None

    @property
    def is_running(self) -> bool:
        return self.started is not None and self.ended is None

    def duration(self, now: float) -> float | None:
        """In all, if it has finished or says how far it has got."""
        if self.started is None:
            return None
        if self.ended is not None:
            return self.ended - self.started
        share = read_share(self.share_file)
        return (now - self.started) / share if share > TRUSTED_SHARE else None


def seconds_left(jobs: Sequence[Work], cores: int, now: float) -> float:
    durations = [job.duration(now) for job in jobs]
    took, expected = Counter[str](), Counter[str]()
    for job, duration in zip(jobs, durations, strict=True):
        if duration is not None:
            took.update({job.rule: duration})
            expected.update({job.rule: job.expected})
    longest = total = 0.0
    for job, duration in zip(jobs, durations, strict=True):
        if job.ended is None:
            # A training that was already done ends at once, and says nothing of the next.
            slowness = max(
                0.4, (took[job.rule] + PRIOR_SECONDS) / (expected[job.rule] + PRIOR_SECONDS)
            )
            spent = 0 if job.started is None else now - job.started
            left = max(0, (duration or job.expected * slowness) - spent)
            longest, total = max(longest, left), total + left * min(job.threads, cores)
    return max(longest, total / cores)
