"""The time that a run has left: each job's estimate, corrected by the jobs that have run."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from speechmill.runtime.progress import read_share

TRUSTED_SHARE = 0.05  # before that, a job's time is mostly its start-up
PRIOR_SECONDS = 20  # of evidence that the estimates are right, so that quick jobs cannot sway them
# A training that was already done ends at once, and says nothing of the next.
LEAST_SLOWNESS = 0.4


@dataclass
class Work:
    """A job, with how long it should take and how far it is. Times are seconds, on one clock."""

    rule: str
    title: str
    expected: float
    threads: int
    share_file: Path  # where the job reports the share of it that is done
    started: float | None = None
    ended: float | None = None

    @property
    def is_running(self) -> bool:
        return self.started is not None and self.ended is None

    def duration(self, now: float) -> float | None:
        """Return the job's whole time, if it has finished or says how far it has got."""
        if self.started is None:
            return None
        if self.ended is not None:
            return self.ended - self.started
        share = read_share(self.share_file)
        return (now - self.started) / share if share > TRUSTED_SHARE else None


def seconds_left(jobs: Sequence[Work], cores: int, now: float) -> float:
    """Estimate the time left: that of the longest job, or of all the jobs shared among the cores.

    A job that cannot yet tell its own time is taken to be as slow as its rule's other jobs.
    """
    durations = [job.duration(now) for job in jobs]
    took: dict[str, float] = defaultdict(float)  # by rule
    expected: dict[str, float] = defaultdict(float)
    for job, duration in zip(jobs, durations, strict=True):
        if duration is not None:
            took[job.rule] += duration
            expected[job.rule] += job.expected
    longest = core_seconds = 0.0
    for job, duration in zip(jobs, durations, strict=True):
        if job.ended is not None:
            continue
        slowness = (took[job.rule] + PRIOR_SECONDS) / (expected[job.rule] + PRIOR_SECONDS)
        whole = duration or job.expected * max(LEAST_SLOWNESS, slowness)
        spent = 0 if job.started is None else now - job.started
        left = max(0, whole - spent)
        longest = max(longest, left)
        core_seconds += left * min(job.threads, cores)
    return max(longest, core_seconds / cores)
