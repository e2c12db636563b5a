"""Fits our jobs to GPUs and real clusters: their requests, their retries, and SIGTERM."""

import signal
import subprocess
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import Any, Literal

import psutil

from speechmill.runtime.caches import cache_in_working_folder
from speechmill.runtime.errors import say
from speechmill.runtime.machine import gpu_devices
from speechmill.runtime.progress import News, share_file, take_news
from speechmill.workflow.gpus import DEVICES, gpu_count, least_used
from speechmill.workflow.internals import Internals, members_of
from speechmill.workflow.plan import Plan


class Scheduling:
    """The decisions about how jobs run. `owns` tells ours from those of a workflow that uses us."""

    def __init__(self, snakemake: Internals, plan: Plan, owns: Callable[[Any], bool]) -> None:
        self._snakemake, self._owns = snakemake, owns
        self._folder = plan.folder.absolute()
        self._may_use_gpus = plan.config.compute.device != "cpu"
        self._carrying_on: set[Any] = set()

    def first_job_starts(self) -> None:
        """Pass SIGTERM on to trainings, and give submitted jobs a place for their caches."""
        with suppress(ValueError):  # only the main thread may
            signal.signal(signal.SIGTERM, partial(self._pass_on, signal.getsignal(signal.SIGTERM)))
        submits = self._snakemake.is_main_process and not self._snakemake.runs_locally
        if submits and not self._snakemake.is_module:
            cache_in_working_folder()  # compute nodes often cannot write in the home folder

    def fit(self, job: Any) -> None:
        """Give a starting job its GPUs on this machine, or complete its request to a cluster."""
        if self._snakemake.runs_locally:
            self._choose_gpus(job)
        elif not job.is_local:
            self._complete_request(job)

    def carries_on(self, job: Any, number: str, state: str) -> bool:
        """Tell whether a submission that SLURM ended is followed by another that uses no retry."""
        if not any(map(self._owns, members_of(job))):
            return False
        advanced = self._has_news(job, "advanced") and state != "CANCELLED"
        if state == "PREEMPTED":  # accounting says so of a requeued job too
            subprocess.run(["scancel", number], capture_output=True)
        elif not advanced:
            return False
        say(f"SLURM job {number} ({job.name}) ended as {state}")
        self._carrying_on.add(job)
        return True

    def after_failure(self, job: Any) -> Literal["give up", "carry on", "retry"]:
        """Decide what follows a failed job."""
        carries_on = job in self._carrying_on
        self._carrying_on.discard(job)
        if self._has_news(job, "incurable"):
            return "give up"
        return "carry on" if carries_on else "retry"

    def _pass_on(self, handler: Any, *arguments: Any) -> None:
        """End our trainings. SLURM signals only Snakemake, which would let them run on."""
        for child in psutil.Process().children(recursive=True):
            with suppress(psutil.Error):
                trains = {str(self._folder), "--checkpoints"} <= set(child.cmdline())
                if trains and child.name() != "srun":  # which would answer by killing its step
                    child.terminate()
        handler(*arguments)

    def _choose_gpus(self, job: Any) -> None:
        """Give a job that runs a network the GPUs that fewest other jobs are using."""
        if job.is_group() or not (self._may_use_gpus and job.params.get("compute")):
            return
        others = [other for other in self._snakemake.running_jobs() if other is not job]
        in_use = ",".join(other.resources.get(DEVICES, "") for other in others).split(",")
        if chosen := least_used(gpu_devices(), in_use, gpu_count(job.resources) or 1):
            self._snakemake.add_resources(job, **{DEVICES: ",".join(chosen)})

    def _complete_request(self, job: Any) -> None:
        if job.is_group():  # Snakemake caps each member's time, but not their sum
            longest = self._snakemake.longest_runtime
            if longest and job.resources.get("runtime", 0) > longest:
                self._snakemake.add_resources(job, runtime=longest)
        elif (nodes := job.resources.get("nodes", 1)) > 1:
            # One task on each node, which starts torchrun.
            self._snakemake.add_resources(job, tasks=nodes, tasks_per_gpu=0)
        elif gpu_count(job.resources):
            self._snakemake.add_resources(job, nodes=1)

    def _has_news(self, job: Any, news: News) -> bool:
        """Tell whether a job, or one of a group, has left that message for its run."""
        ours = filter(self._owns, members_of(job))
        return any(take_news(share_file(self._folder, member.log), news) for member in ours)
