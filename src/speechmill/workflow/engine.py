"""Decides which of our jobs are stale, by the records in the output folder, and keeps those.

Snakemake's own metadata lies in the working folder, and is wrong for an output that was moved,
restored or made from another folder. `internals` has Snakemake call the methods here.
"""

import json
import os
import time
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any

from xxhash import xxh3_64_hexdigest

from speechmill.config.whole import ENHANCER
from speechmill.output import tidy
from speechmill.output.records import Params, Records
from speechmill.runtime.contents import OUT_OF_DATE
from speechmill.runtime.errors import SpeechmillError, first_few, one_line_errors, say
from speechmill.runtime.machine import Machine, this_machine, usable_cores
from speechmill.training.checkpoint_folder import train_afresh
from speechmill.workflow.display import Display
from speechmill.workflow.forecast import Work
from speechmill.workflow.internals import Hooks, Internals, Job, members_of, require_tested_release
from speechmill.workflow.plan import Plan, get_plan
from speechmill.workflow.runs import take_over
from speechmill.workflow.scheduling import Scheduling
from speechmill.workflow.terminal import terminal

# These params say where or how a job runs. Every other one decides its result.
CIRCUMSTANCES = {"script", "roots", "location", "compute", "checkpoints", "benchmarks", "config"}
CODE = {"version", "code"}  # the params that stand for code, in `--rerun-triggers`


def attach(workflow: Any, home: Path, config: dict[str, Any]) -> Engine:
    """Plan the run of the Snakefile in `home`, and return the engine that sees it through."""
    with one_line_errors():
        require_tested_release()
        snakemake = Internals(workflow)
        plan = get_plan(
            home,
            config,
            snakemake.config_files,
            is_module=snakemake.is_module,
            is_main=snakemake.is_main_process,
            uses_storage=snakemake.uses_storage,
        )
    if plan.token not in snakemake.engines:
        snakemake.engines[plan.token] = Engine(snakemake, plan)
        Hooks(workflow, snakemake.engines[plan.token])
    return snakemake.engines[plan.token]


class Engine:
    """One run of our rules. A job is ours if its `script` param has this as its `engine`."""

    def __init__(self, snakemake: Internals, plan: Plan) -> None:
        self.snakemake, self.plan = snakemake, plan
        self.scheduling = Scheduling(snakemake, plan, self.owns)
        self.work: dict[Job, Work] = {}  # for the display
        self.display: Display | None = None
        self._executes = False  # this is a run or a dry run, and not `--summary` or its kind
        self._holds_output = False  # and it is the one run that may write in the output folder
        self._found_out_of_date = False
        self._current: dict[tuple[str, bool], bool] = {}
        self._begun_afresh: set[Job] = set()
        # `-j 32` on two cores would start 32 jobs. This holds ours to the cores there are.
        snakemake.limit("speechmill_cores", usable_cores())
        if snakemake.is_main_process:
            self.records = Records(plan.config.output)

    # What the rules ask.

    @property
    def cores(self) -> int | None:
        """The cores that jobs share, or None on a cluster."""
        return min(self.snakemake.cores, usable_cores()) if self.snakemake.runs_locally else None

    def machine(self, rule: str) -> Machine:
        """Return the machine that runs a rule's jobs."""
        has_local_gpu = self.snakemake.runs_locally and this_machine().gpu
        has_gpu = has_local_gpu or self.snakemake.asks_for_gpu(rule)
        return this_machine()._replace(gpu=has_gpu and self.plan.config.compute.device != "cpu")

    def jobs(self, *, pending: bool = False) -> list[Job]:
        """Return our jobs in this run; with `pending`, only those that have to run."""
        return list(filter(self.owns, self.snakemake.jobs(pending=pending)))

    def owns(self, job: Job) -> bool:
        return self.owns_rule(job.rule)

    def owns_rule(self, rule: Any) -> bool:
        return getattr(rule.params.get("script"), "engine", None) is self

    def is_current(self, path: str, whole: bool = True) -> bool:
        """Tell whether the config would give this output. With `whole`, its sources exist too."""
        if (path, whole) not in self._current:
            self._current[path, whole] = self._check_current(path, whole)
        return self._current[path, whole]

    def close_display(self) -> None:
        if self.display:
            self.display.close()

    # What Snakemake calls, in this order.

    @contextmanager
    def executing_jobs(self) -> Iterator[None]:
        """Surround a run or a dry run, and end it by naming the outputs that are out of date."""
        self._executes = True
        terminal.executing = not self.snakemake.shows_details
        try:
            yield
            if self._found_out_of_date and (stale := self._list_out_of_date()):
                kinds = first_few(dict.fromkeys(name.partition("/")[0] for name in stale))
                say(f"out of date, as listed in {self.records.root / OUT_OF_DATE}: {kinds}")
        finally:
            self.close_display()

    @contextmanager
    def planning(self) -> Iterator[None]:
        """Surround the building of the DAG, and then get the output folder ready for its jobs."""
        with one_line_errors():
            yield
            pending = self.jobs(pending=True) if self._executes else []
            replaced = [path for job in pending for path in job.products()]
            tidy.refuse_to_destroy(self.records, replaced, self.plan.sources)
            if self._holds_output:
                self.plan.begin(self.records, replaced)
                if self.snakemake.uses_conda:
                    (self.plan.folder / "speechmill").symlink_to(Path(__file__).parents[1])
                self._found_out_of_date = bool(self._list_out_of_date())

    def enter(self) -> list[str]:
        """Take the output folder, if this run has jobs of ours. Returns files to add as targets."""
        if self._holds_output or not (self._executes and self.jobs()):
            return []
        self.plan.require_inputs()
        if not self.snakemake.is_dry_run:
            take_over(self.plan.folder)
            self.records = Records(self.plan.config.output)
            self._holds_output = True
        # Whatever was asked for, a run that goes past single shards accounts for its inputs.
        rejected = str(self.records.root / "rejected.csv")
        jobs = [job for job in self.jobs() if "shard" not in job.wildcards.keys()]  # noqa: SIM118
        is_lacking = jobs and not any(rejected in job.output for job in jobs)
        return [rejected] if is_lacking and self._producer(rejected) else []

    def why_stale(self, job: Job) -> tuple[str, str] | None:
        """Return why a job has to run, as `Records.fault` does, within `--rerun-triggers`."""
        params, inputs = self._made_from(job)
        record = self.records.get(job.output[0])
        if record and record.params:
            triggers = self.snakemake.rerun_triggers
            heeded = {name: "code" if name in CODE else "params" for name in params | record.params}
            now = {name: params[name] for name in params if heeded[name] in triggers}
            then = {
                name: old for name, old in record.params.items() if heeded[name] not in triggers
            }
            params = now | then
            if triggers.isdisjoint(["mtime", "input"]):
                inputs = record.inputs
        fault = self.records.fault(job.output, params, inputs)
        is_unknown = fault and fault[0] in ("unrecorded", "altered")
        if fault and is_unknown and self._executes and self.snakemake.only_touches:
            raise SpeechmillError(f"--touch cannot vouch for {fault[1]}; run without it")
        return fault

    def job_starts(self, job: Any, *, is_forced: bool) -> None:
        """Ready a job or a group. A forced training starts afresh, and later submissions resume."""
        members = list(filter(self.owns, members_of(job)))
        if not members:
            return
        self.scheduling.fit(job)
        if is_forced and job not in self._begun_afresh:
            self._begun_afresh.add(job)
            _forget_training(job)
        for member in members:
            if member in self.work:
                self.work[member].started = time.monotonic()

    def job_finished(self, job: Job) -> None:
        """Record what a job's outputs were made from."""
        self.records.forget(job.output)
        if job in self.work:
            self.work[job].ended = time.monotonic()
        if self._holds_output and self.owns(job):
            self.records.add(job.output, *self._made_from(job))

    @contextmanager
    def deleting_outputs(self) -> Iterator[None]:
        """Surround `--delete-all-output`. A model that it deletes is later trained afresh."""
        present = {job: list(filter(os.path.lexists, job.output)) for job in self.jobs()}
        outputs = [path for job in present for path in job.output]
        with one_line_errors():
            tidy.refuse_to_destroy(self.records, outputs, self.plan.sources)
        yield
        self.records.drop(path for path in outputs if not os.path.lexists(path))
        for job, paths in present.items():
            if paths and not any(map(os.path.lexists, paths)):
                _forget_training(job)

    def _check_current(self, path: str, whole: bool) -> bool:
        job = self._producer(path)
        if not job or self.records.fault(job.output, *self._made_from(job)):
            return False
        if whole and not all(map(os.path.exists, job.output)):
            return False
        return all(self.is_current(file, whole) for file in job.input if self.records.get(file))

    def _producer(self, path: str) -> Job | None:
        """Return our job that makes a file, whether or not this run needs it."""
        job = next(self.snakemake.producers(path), None)
        return job if job and self.owns(job) else None

    def _made_from(self, job: Job) -> tuple[Params, str]:
        """Return a hash of each param that decides a job's result, and one of its inputs."""
        params = {
            name: xxh3_64_hexdigest(json.dumps(value, default=str).encode())
            for name, value in job.params.items()
            if name not in CIRCUMSTANCES
        }
        return params, self.records.digest(job.input)

    def _list_out_of_date(self) -> list[str]:
        pending = set(self.jobs(pending=True))
        self._current = {
            (path, False): job not in pending for job in self.jobs() for path in job.output
        }
        is_current = partial(self.is_current, whole=False)
        enhancers = {ENHANCER, *self.plan.config.enhancers}
        return tidy.list_out_of_date(self.records, self.plan.sizes, enhancers, is_current)


def _forget_training(job: Job) -> None:
    """If the job is a training, have it pass over its checkpoint the next time that it runs."""
    if folder := job.params.get("checkpoints"):
        train_afresh(Path(folder))
