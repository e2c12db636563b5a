"""Fits Snakemake's scheduler to long jobs, GPUs and real clusters."""

import os
import signal
import subprocess
import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from glob import glob
from pathlib import Path
from typing import Any

import psutil
from snakemake import benchmark

from speechmill.runtime.caches import cache_in_working_folder
from speechmill.runtime.errors import say
from speechmill.runtime.machine import gpu_devices
from speechmill.runtime.progress import News, share_file, take_news
from speechmill.workflow.gpus import DEVICES, gpu_count, least_used
from speechmill.workflow.wrapping import wrap

SLURM_PLUGIN = "snakemake_executor_plugin_slurm"
USUAL_RATE = 100  # jobs a second


class Scheduling:
    """`folder` is the run's, and `owns` tells our jobs from those of a workflow that uses ours."""

    def __init__(
        self, workflow: Any, folder: Path, owns: Callable[[Any], bool], *, gpus: bool
    ) -> None:
        self.workflow, self.folder, self.owns = workflow, folder.absolute(), owns
        self.gpus = gpus
        self._attached = False
        self._states: dict[str, str] = {}  # of submissions, by SLURM's id
        self._carried_on: set[Any] = set()
        workflow.resource_scopes["runtime"] = "local"  # a cap on each submission, not on their sum
        wrap(workflow, "_build_dag", self._build_dag)

    def _build_dag(self, build: Any) -> None:
        wrap(self.workflow.dag, "register_running", self._start)
        build()

    def _start(self, register: Any, jobs: Iterable[Any]) -> None:
        if not (self.workflow.dryrun or self.workflow.touch):
            if not self._attached:
                self._attach(self.workflow.scheduler)
            for job in filter(self._members, jobs if self.workflow.is_main_process else []):
                if self.workflow.local_exec:
                    self._choose_gpus(job)
                elif not job.is_local:
                    self._fit_request(job)
        register(jobs)

    def _attach(self, scheduler: Any) -> None:
        self._attached = True
        with suppress(ValueError):  # only the main thread may
            before = signal.getsignal(signal.SIGTERM)
            signal.signal(signal.SIGTERM, lambda *given: self._pass_on(before, *given))
        if self.workflow.is_main_process:
            wrap(scheduler, "_handle_error", self._retry)
            if self.workflow.local_exec:
                _lighten(scheduler)
            else:
                cache_in_working_folder()  # compute nodes often cannot write in the home folder
            if type(executor := scheduler._executor).__module__ == SLURM_PLUGIN:
                wrap(sys.modules[SLURM_PLUGIN], "query_job_status", self._query)
                wrap(executor, "report_job_error", self._submission_failed)

    def _members(self, job: Any) -> list[Any]:
        return list(filter(self.owns, job if job.is_group() else [job]))

    def _pass_on(self, handler: Any, *arguments: Any) -> None:
        """SLURM signals only a step's first process, and Snakemake would let its jobs run on."""
        for child in psutil.Process().children(recursive=True):
            with suppress(psutil.Error):
                trains = {str(self.folder), "--checkpoints"} <= {*child.cmdline()}
                if trains and child.name() != "srun":  # which would answer by killing its step
                    child.terminate()
        handler(*arguments)

    def _choose_gpus(self, job: Any) -> None:
        if job.is_group() or not (self.gpus and job.params.get("compute")):
            return
        others = [other for other in self.workflow.scheduler.running if other is not job]
        in_use = ",".join(other.resources.get(DEVICES, "") for other in others).split(",")
        if chosen := least_used(gpu_devices(), in_use, gpu_count(job.resources) or 1):
            _request(job, **{DEVICES: ",".join(chosen)})

    def _fit_request(self, job: Any) -> None:
        if job.is_group():  # Snakemake caps each member's time, but not their sum
            longest = self.workflow.global_resources.get("runtime").value
            if longest and job.resources.get("runtime", 0) > longest:
                job._resources["runtime"] = longest
        elif (nodes := job.resources.get("nodes", 1)) > 1:
            _request(job, tasks=nodes, tasks_per_gpu=0)  # one task, for torchrun, on each
        elif gpu_count(job.resources):
            _request(job, nodes=1)

    async def _query(self, query: Any, *arguments: Any) -> Any:
        """The plugin would wait for ever for a pre-empted job, as if SLURM always requeued it."""
        states, seconds = await query(*arguments)
        self._states |= states or {}
        for number, state in (states or {}).items():
            if state == "PREEMPTED":
                states[number] = "CANCELLED"
        return states, seconds

    def _submission_failed(self, report: Any, submission: Any, **details: Any) -> None:
        job, state = submission.job, self._states.get(submission.external_jobid, "")
        advanced = self._news(job, "advanced") and state != "CANCELLED"
        if state == "PREEMPTED":  # accounting says so of a requeued job too
            subprocess.run(["scancel", submission.external_jobid], capture_output=True)
        if not (self._members(job) and (advanced or state == "PREEMPTED")):
            report(submission, **details)
            return
        say(f"SLURM job {submission.external_jobid} ({job.name}) ended as {state}")
        self._carried_on.add(job)
        self.workflow.scheduler.error_callback(job)

    def _retry(self, handle: Any, job: Any, **options: Any) -> None:
        """Snakemake tries a job again while its `attempt` is within the retries, and raises it."""
        if self._news(job, "incurable"):
            job.attempt = job.restart_times + 1
        elif job in self._carried_on:
            job.attempt -= 1
        self._carried_on.discard(job)
        handle(job, **options)

    def _news(self, job: Any, news: News) -> bool:
        return any(take_news(share_file(self.folder, own.log), news) for own in self._members(job))


def _lighten(scheduler: Any) -> None:
    """What one process does for every job limits how many cores it can keep busy."""
    # The default limit spares a cluster, and costs a thread and a wake-up at each choice.
    if (limit := scheduler.job_rate_limiter) and limit.max_jobs >= USUAL_RATE * limit.timespan:
        scheduler.job_rate_limiter, scheduler.resources["_job_count"] = None, sys.maxsize
    if Path(f"/proc/self/task/{os.getpid()}/children").exists():
        wrap(benchmark, "BenchmarkTimer", _quick_timer)


def _quick_timer(timer_class: Any, *arguments: Any) -> Any:
    """psutil would read every process of the machine, twice a second for each running job."""
    timer = timer_class(*arguments)
    timer.main.children = lambda recursive: list(_descendants(timer.pid))
    return timer


def _descendants(pid: int) -> Iterator[psutil.Process]:
    for listing in glob(f"/proc/{pid}/task/*/children"):
        with suppress(OSError, psutil.NoSuchProcess):
            for child in map(int, Path(listing).read_bytes().split()):
                yield psutil.Process(child)
                yield from _descendants(child)


def _request(job: Any, **resources: int | str) -> None:
    """Add to a job's resources, and have its command follow them."""
    job._aux_resources |= resources
    job._resources = job._params = None
