"""Makes Snakemake decide our jobs by the records in the output folder.

Its own metadata lies in the working folder, and is wrong for an output that was moved, restored
or made from another folder.
"""

import json
import os
import threading
import time
from functools import partial
from pathlib import Path
from typing import Any

from snakemake.exceptions import RuleException, WorkflowError
from snakemake.jobs import Job
from xxhash import xxh3_64_hexdigest

from speechmill.output import tidy
from speechmill.output.records import Params, Records
from speechmill.runtime.contents import OUT_OF_DATE
from speechmill.runtime.errors import SpeechmillError, first_few, one_line_errors, say
from speechmill.runtime.machine import Machine, this_machine, usable_cores
from speechmill.training.checkpoint_folder import train_afresh
from speechmill.workflow.display import Display
from speechmill.workflow.forecast import Work
from speechmill.workflow.plan import Plan, get_plan
from speechmill.workflow.runs import take_over
from speechmill.workflow.scheduling import Scheduling
from speechmill.workflow.terminal import terminal
from speechmill.workflow.wrapping import wrap

# These params say where or how a job runs. Every other one decides its result.
CIRCUMSTANCES = {"script", "roots", "location", "compute", "checkpoints", "benchmarks", "config"}
REASONS = {"params": "params_changed", "inputs": "input_changed"}  # in Snakemake's terms


def attach(workflow: Any, home: Path, config: dict[str, Any]) -> Engine:
    is_module, is_main = not workflow.modifier.is_main_snakefile(), workflow.is_main_process
    files = [*workflow.configfiles, *(workflow.overwrite_configfiles or [])]
    with one_line_errors():
        plan = get_plan(home, config, files, is_module=is_module, is_main=is_main)
    engines: dict[str, Engine] = vars(workflow).setdefault("speechmill_engines", {})
    if plan.token not in engines:
        engines[plan.token] = Engine(workflow, plan)
    return engines[plan.token]


class Engine:
    """A job is ours if its `script` param is a function with this as its `engine`."""

    def __init__(self, workflow: Any, plan: Plan) -> None:
        self.workflow, self.plan, self.targets = workflow, plan, list[str]()
        self.executing = self.running = self.stale = False
        self._current: dict[tuple[str, bool], bool] = {}
        self.work: dict[Job, Work] = {}
        self._begun: set[Job] = set()
        self.display: Display | None = None
        self.uses_conda = "conda" in map(str, workflow.deployment_settings.deployment_method)
        # `-j 32` on two cores would start 32 jobs. Slots hold local jobs to the cores there are.
        workflow.register_resource("slots", usable_cores())
        Scheduling(workflow, plan.folder, self._owns, gpus=plan.config.compute.device != "cpu")
        if workflow.is_main_process:
            self.records = Records(plan.config.output)
            wrap(workflow, "execute", self._execute)
            wrap(workflow, "_build_dag", self._build_dag)

    @property
    def is_local(self) -> bool:
        return bool(self.workflow.is_main_process and self.workflow.local_exec)

    def machine(self, rule: str) -> Machine:
        """That which runs a rule's jobs."""
        asked = self.workflow.get_rule(rule).resources
        has_gpu = any(asked.get(name).raw for name in ("gpu", "gres"))
        has_gpu |= self.is_local and this_machine().gpu
        return this_machine()._replace(gpu=has_gpu and self.plan.config.compute.device != "cpu")

    @property
    def cores(self) -> int | None:
        return min(self.workflow.cores, usable_cores()) if self.is_local else None

    def close_display(self) -> None:
        if self.display:
            self.display.close()

    def jobs(self, *, pending: bool = False) -> list[Job]:
        dag = self.workflow.dag
        return [job for job in (dag.needrun_jobs() if pending else dag.jobs) if self._owns(job)]

    def is_current(self, path: str, whole: bool = True) -> bool:
        """Whether the config would give this output. With `whole`, all its sources exist too."""
        if (path, whole) not in self._current:
            self._current[path, whole] = bool(
                (job := self._producer(path))
                and not self.records.fault(job.output, *self._made_from(job))
                and (not whole or all(map(os.path.exists, job.output)))
                and all(
                    self.is_current(file, whole) for file in job.input if self.records.get(file)
                )
            )
        return self._current[path, whole]

    def _owns(self, job: Job) -> bool:
        return self._owns_rule(job.rule)

    def _owns_rule(self, rule: Any) -> bool:
        return getattr(rule.params.get("script"), "engine", None) is self

    def _producer(self, path: str) -> Job | None:
        """The job that makes a file, whether or not this run needs it."""
        for rule in self.workflow.dag.output_index.match_producers(path):
            try:
                job = Job(rule, self.workflow.dag, rule.get_wildcards(path))
                return job if self._owns(job) and job.params else None
            except RuleException, WorkflowError:  # the config has no such model or shard
                continue
        return None

    def _made_from(self, job: Job) -> tuple[Params, str]:
        values = {name: value for name, value in job.params.items() if name not in CIRCUMSTANCES}
        params = {
            n: xxh3_64_hexdigest(json.dumps(v, default=str).encode()) for n, v in values.items()
        }
        return params, self.records.digest(job.input)

    def _execute(self, execute: Any, **options: Any) -> None:
        self.executing, asked = True, self.workflow.output_settings
        terminal.executing = not (asked.dryrun or asked.verbose or asked.printshellcmds)
        try:
            execute(**options)
            if self.stale and (stale := self._list_out_of_date()):
                kinds = first_few(dict.fromkeys(name.partition("/")[0] for name in stale))
                say(f"out of date, as listed in {self.records.root / OUT_OF_DATE}: {kinds}")
        finally:
            self.close_display()
            # Snakemake's scheduler leaves timers behind, and Python would wait a second for them.
            for timer in threading.enumerate():
                if isinstance(timer, threading.Timer) and "JobScheduler" in str(timer.function):
                    timer.cancel()

    def _build_dag(self, build: Any) -> None:
        dag, persistence = self.workflow.dag, self.workflow.persistence
        self.targets = list(self.workflow.dag_settings.targets)
        self._forced = set(dag.forcefiles)  # before Snakemake adds its own
        for rule in filter(self._owns_rule, self.workflow.rules):
            rule.dependencies.clear()  # they hold other rules' names from before `use rule ... as`
        wrap(dag, "register_running", self._start)
        wrap(dag, "update_needrun", self._update_needrun)
        wrap(dag, "finish", self._finish)
        wrap(dag, "clean", self._clean)
        wrap(persistence, "has_metadata", lambda has, job: not self._owns(job) and has(job))
        wrap(persistence, "incomplete", self._incomplete)
        with one_line_errors():
            build()
            pending = self.jobs(pending=True) if self.executing else []
            replaced = [path for job in pending for path in job.products()]
            tidy.refuse_to_destroy(self.records, replaced, self.plan.sources)
            if self.running:
                self.plan.begin(self.records, replaced)
                if self.uses_conda:
                    (self.plan.folder / "speechmill").symlink_to(Path(__file__).parents[1])
                self.stale = bool(self._list_out_of_date())

    async def _update_needrun(self, update: Any, **options: Any) -> None:
        dag = self.workflow.dag
        if self.executing and not self.running and self.jobs():
            await self._enter()
        inputs = {job: job.input for job in self.jobs() if not dag.finished(job)}
        for job in inputs:
            match self.records.fault(job.output, *self._made_from(job)):
                case "unrecorded" | "altered", path if self.executing and self.workflow.touch:
                    raise SpeechmillError(f"--touch cannot vouch for {path}; run without it")
                case "never made", path:
                    dag.reason(job).missing_output.add(path)
                case kind, what:
                    setattr(dag.reason(job), REASONS.get(kind, "forced"), what)
        for job in inputs:
            job.input = type(job.input)()  # so that Snakemake has no times to compare
        await update(**options)
        for job, files in inputs.items():
            job.input, dag.reason(job).no_metadata = files, False

    async def _enter(self) -> None:
        dag, rejected = self.workflow.dag, str(self.records.root / "rejected.csv")
        if not self.workflow.dryrun:
            take_over(self.plan.folder)
            self.records, self.running = Records(self.plan.config.output), True
        # Whatever was asked for, a run that goes past single shards accounts for its inputs.
        jobs = [job for job in self.jobs() if "shard" not in job.wildcards_dict]
        if jobs and not any(rejected in job.output for job in jobs) and self._producer(rejected):
            dag.targetjobs.add(await dag.update(await dag.file2jobs(rejected), file=rejected))
            dag.targetfiles.add(rejected)
            dag.cleanup()
            dag.update_conda_envs()

    def _start(self, register: Any, jobs: Any) -> None:
        """A forced training starts afresh, and its later submissions resume."""
        for job in jobs if self.running and not self.workflow.touch else []:
            forced = not job.is_group() and (
                job.rule in self.workflow.dag.forcerules or self._forced & {*job.output}
            )
            if (
                forced
                and job not in self._begun
                and self._owns(job)
                and job.params.get("checkpoints")
            ):
                self._begun.add(job)
                train_afresh(Path(job.params.checkpoints))
            for member in job if job.is_group() else [job]:
                if work := self.work.get(member):
                    work.started = time.monotonic()
        register(jobs)

    async def _finish(self, finish: Any, finished: Any, **options: Any) -> Any:
        for level in finished.toposorted if finished.is_group() else [[finished]]:
            for job in level:
                self.records.forget(job.output)
                if work := self.work.get(job):
                    work.ended = time.monotonic()
                if self.running and self._owns(job):
                    self.records.add(job.output, *self._made_from(job))
        return await finish(finished, **options)

    async def _clean(self, clean: Any, **options: Any) -> None:
        outputs = [path for job in self.jobs() for path in job.output]
        with one_line_errors():
            tidy.refuse_to_destroy(self.records, outputs, self.plan.sources)
        await clean(**options)
        self.records.drop(path for path in outputs if not os.path.lexists(path))

    async def _incomplete(self, find: Any, job: Job) -> Any:
        return [] if self._owns(job) else await find(job)  # ours has no record until it is whole

    def _list_out_of_date(self) -> list[str]:
        pending = set(self.jobs(pending=True))
        self._current = {(f, False): job not in pending for job in self.jobs() for f in job.output}
        return tidy.list_out_of_date(
            self.records, self.plan.sizes, partial(self.is_current, whole=False)
        )
