"""Every use of Snakemake beyond its documented features, each with its reason.

None of this is promised by Snakemake, so speechmill runs only with the minor release that it was
tested with. `Internals` reads and adjusts its objects. `Hooks` puts our decisions into eleven of
its methods, and leaves the jobs of a workflow that uses speechmill as a module alone.
"""

import sys
import threading
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import snakemake
from snakemake import jobs
from snakemake.exceptions import RuleException, WorkflowError

from speechmill.runtime.errors import SpeechmillError

if TYPE_CHECKING:
    from speechmill.workflow.engine import Engine

TESTED_RELEASE = "9.27"
SLURM_PLUGIN = "snakemake_executor_plugin_slurm"
REASONS = {"params": "params_changed", "inputs": "input_changed"}  # in Snakemake's terms
Method = Callable[..., Any]
Job = Any  # one of Snakemake's, with the `input`, `output`, `params` and so on that rules know


def require_tested_release(version: str = snakemake.__version__) -> None:
    """Stop under any other minor release of Snakemake."""
    if version.split(".")[:2] != TESTED_RELEASE.split("."):
        raise SpeechmillError(
            f"this release works with Snakemake {TESTED_RELEASE}, and found {version}; "
            f"run: pip install 'snakemake=={TESTED_RELEASE}.*'"
        )


def members_of(job: Any) -> list[Job]:
    """Return a group's jobs, each after those that it needs; or a single job."""
    if job.is_group():
        return [member for level in job.toposorted for member in level]
    return [job]


class Internals:
    """What speechmill reads from Snakemake's `workflow` object, and the little that it adds."""

    def __init__(self, workflow: Any) -> None:
        self._workflow = workflow
        self.is_module = not workflow.modifier.is_main_snakefile()
        self.is_main_process = bool(workflow.is_main_process)  # and not a job on a cluster
        given_files = [*workflow.configfiles, *(workflow.overwrite_configfiles or [])]
        self.config_files = list(map(Path, given_files))
        self.uses_conda = "conda" in map(str, workflow.deployment_settings.deployment_method)
        self.uses_storage = bool(workflow.storage_settings.default_storage_provider)

    @property
    def engines(self) -> dict[str, Engine]:
        """Those of this workflow. Each `use rule` parses a module again, and must find its own."""
        engines: dict[str, Engine] = vars(self._workflow).setdefault("speechmill_engines", {})
        return engines

    @property
    def runs_locally(self) -> bool:
        return bool(self.is_main_process and self._workflow.local_exec)

    @property
    def cores(self) -> int:
        return int(self._workflow.cores)

    @property
    def is_dry_run(self) -> bool:
        return bool(self._workflow.dryrun)

    @property
    def only_touches(self) -> bool:
        return bool(self._workflow.touch)

    @property
    def shows_details(self) -> bool:
        """Whether the user asked to see the jobs or their commands."""
        asked = self._workflow.output_settings
        return bool(asked.dryrun or asked.verbose or asked.printshellcmds)

    @property
    def targets(self) -> list[str]:
        return list(self._workflow.dag_settings.targets)

    @property
    def rerun_triggers(self) -> set[str]:
        """The words of `--rerun-triggers`."""
        return {trigger.name.lower() for trigger in self._workflow.rerun_triggers}

    @property
    def longest_runtime(self) -> int | None:
        """The minutes in `--resources runtime`."""
        minutes: int | None = self._workflow.global_resources.get("runtime").value
        return minutes

    def asks_for_gpu(self, rule: str) -> bool:
        """Tell whether a profile gives a rule a GPU. One resource cannot see another."""
        asked = self._workflow.get_rule(rule).resources
        return any(asked.get(name).raw for name in ("gpu", "gres"))

    def limit(self, resource: str, amount: int) -> None:
        """Do what `--resources` does, for an amount that only this machine knows."""
        self._workflow.register_resource(resource, amount)

    def jobs(self, *, pending: bool) -> Iterator[Job]:
        """Yield this run's jobs; with `pending`, only those that have to run."""
        dag = self._workflow.dag
        yield from dag.needrun_jobs() if pending else dag.jobs

    def running_jobs(self) -> list[Any]:
        return list(self._workflow.scheduler.running)

    def producers(self, path: str) -> Iterator[Job]:
        """Yield the jobs that could make a file, whether or not this run needs it."""
        dag = self._workflow.dag
        for rule in dag.output_index.match_producers(path):
            try:
                job = jobs.Job(rule, dag, rule.get_wildcards(path))
                has_params = bool(job.params)
            except RuleException, WorkflowError:  # the config has no such model or shard
                continue
            if has_params:
                yield job

    def add_resources(self, job: Any, **resources: int | str) -> None:
        """Add to a job's resources as it starts, and have its command follow them."""
        if job.is_group():
            job._resources.update(resources)
        else:
            job._aux_resources |= resources
            job._resources = job._params = None


class Hooks:
    """Wraps Snakemake's methods. Each wrapper gets the method itself as its first argument."""

    def __init__(self, workflow: Any, engine: Engine) -> None:
        self._workflow, self._engine = workflow, engine
        self._forced_files: set[str] = set()
        self._has_started = False
        self._submissions: set[str] = set()  # SLURM's ids of our jobs
        self._slurm_states: dict[str, str] = {}  # by such ids
        _wrap(workflow, "_build_dag", self._build_dag)
        if workflow.is_main_process:
            _wrap(workflow, "execute", self._execute)

    def _execute(self, execute: Method, **options: Any) -> None:
        """Tell a run from `--summary` and its kind, and end it also where handlers are not run."""
        with self._engine.executing_jobs():
            try:
                execute(**options)
            finally:
                # The scheduler leaves timers behind, and Python would wait a second for them.
                for timer in threading.enumerate():
                    if isinstance(timer, threading.Timer) and "JobScheduler" in str(timer.function):
                        timer.cancel()

    def _build_dag(self, build: Method) -> None:
        """Reach the DAG, which is made only now, and stop before any job would destroy a file."""
        dag, engine = self._workflow.dag, self._engine
        _wrap(dag, "register_running", self._register_running)
        if not self._workflow.is_main_process:
            build()
            return
        self._forced_files = set(dag.forcefiles)  # before Snakemake adds its own
        for rule in filter(engine.owns_rule, self._workflow.rules):
            rule.dependencies.clear()  # they hold other rules' names from before `use rule ... as`
        _wrap(dag, "update_needrun", self._update_needrun)
        _wrap(dag, "finish", self._finish)
        _wrap(dag, "clean", self._clean)
        _wrap(self._workflow.persistence, "has_metadata", self._has_metadata)
        with engine.planning():
            build()

    async def _update_needrun(self, update: Method, **options: Any) -> None:
        """Decide our jobs by content and by the output folder's records, and not by file times."""
        dag = self._workflow.dag
        for path in self._engine.enter():
            job = await dag.update(await dag.file2jobs(path), file=path)
            dag.targetjobs.add(job)
            dag.targetfiles.add(path)
            dag.cleanup()
            dag.update_conda_envs()
        inputs = {job: job.input for job in self._engine.jobs() if not dag.finished(job)}
        for job in inputs:
            match self._engine.why_stale(job):
                case "never made", path:
                    dag.reason(job).missing_output.add(path)
                case kind, what:
                    setattr(dag.reason(job), REASONS.get(kind, "forced"), what)
        for job in inputs:
            job.input = type(job.input)()  # so that Snakemake has no times to compare
        await update(**options)
        for job, files in inputs.items():
            job.input = files
            dag.reason(job).no_metadata = False

    def _has_metadata(self, has_metadata: Method, job: Job) -> bool:
        """Pass over Snakemake's metadata, which is wrong for a moved or restored output."""
        return not self._engine.owns(job) and bool(has_metadata(job))

    async def _finish(self, finish: Method, finished: Any, **options: Any) -> Any:
        """Record a job's outputs before any job that reads them can start."""
        for job in members_of(finished):
            self._engine.job_finished(job)
        return await finish(finished, **options)

    async def _clean(self, clean: Method, **options: Any) -> None:
        """Keep `--delete-all-output` from deleting a user's file, and forget what it did delete."""
        with self._engine.deleting_outputs():
            await clean(**options)

    def _register_running(self, register: Method, jobs: Any) -> None:
        """Give a job its GPUs and its request as it starts, and see whether it was forced."""
        if not (self._workflow.dryrun or self._workflow.touch):
            if not self._has_started:
                self._has_started = True
                self._engine.scheduling.first_job_starts()
                self._wrap_scheduler()
            for job in jobs if self._workflow.is_main_process else []:
                self._engine.job_starts(job, is_forced=self._is_forced(job))
        register(jobs)

    def _is_forced(self, job: Any) -> bool:
        if job.is_group():
            return False
        is_named = not self._forced_files.isdisjoint(job.output)
        return is_named or job.rule in self._workflow.dag.forcerules

    def _wrap_scheduler(self) -> None:
        scheduler = self._workflow.scheduler
        if not self._workflow.is_main_process:
            return
        _wrap(scheduler, "_handle_error", self._handle_error)
        if type(scheduler._executor).__module__ == SLURM_PLUGIN:
            _wrap(sys.modules[SLURM_PLUGIN], "query_job_status", self._query_job_status)
            _wrap(scheduler._executor, "report_job_submission", self._report_job_submission)
            _wrap(scheduler._executor, "report_job_error", self._report_job_error)

    def _handle_error(self, handle: Method, job: Any, **options: Any) -> None:
        """Use no retry for a job that carries on, and give none to an error that would recur.

        Snakemake tries a job again while its `attempt` is within the retries, and then raises it.
        """
        match self._engine.scheduling.after_failure(job):
            case "give up":
                job.attempt = job.restart_times + 1
            case "carry on":
                job.attempt -= 1
        handle(job, **options)

    def _report_job_submission(self, report: Method, submission: Any, **options: Any) -> None:
        """Note which of SLURM's ids are those of our jobs."""
        if any(map(self._engine.owns, members_of(submission.job))):
            self._submissions.add(submission.external_jobid)
        report(submission, **options)

    async def _query_job_status(self, query: Method, *arguments: Any) -> Any:
        """End our pre-empted jobs. The plugin would wait for ever for SLURM to requeue them."""
        states, seconds = await query(*arguments)
        self._slurm_states |= states or {}
        for number, state in (states or {}).items():
            if state == "PREEMPTED" and number in self._submissions:
                states[number] = "CANCELLED"
        return states, seconds

    def _report_job_error(self, report: Method, submission: Any, **details: Any) -> None:
        """Submit a job again, and report no error, if it was pre-empted or has made progress."""
        number = submission.external_jobid
        state = self._slurm_states.get(number, "")
        if self._engine.scheduling.carries_on(submission.job, number, state):
            self._workflow.scheduler.error_callback(submission.job)
        else:
            report(submission, **details)


def _wrap(owner: Any, name: str, wrapper: Method) -> None:
    """Have calls of a method go to `wrapper`, with the method as its first argument."""
    setattr(owner, name, partial(wrapper, getattr(owner, name)))
