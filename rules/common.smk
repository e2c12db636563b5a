# Loads the plan, and gives the rules their few shared words.

import sys
from contextlib import contextmanager
from pathlib import Path

HOME = Path(str(workflow.current_basedir)).resolve().parent
if (HOME / "src").is_dir():
    sys.path.insert(0, str(HOME / "src"))

from speechmill.errors import SpeechmillError
from speechmill.layout import ENHANCER, ENSEMBLE, PARTS, SCORED_PARTS
from speechmill.machine import usable_cores
from speechmill.planning import launch, runs, space, targets
from speechmill.planning.costs import Costs
from speechmill.planning.progress import show_time_left
from speechmill.report.summary import summarise


@contextmanager
def one_line_errors():
    try:
        yield
    except SpeechmillError as error:
        sys.exit(f"speechmill: {error}")
    except OSError as error:
        sys.exit(f"speechmill: {error.filename or 'cannot write the output'}: {error.strerror}")


with one_line_errors():
    plan = launch.get_plan(
        HOME,
        config,
        main_process=workflow.is_main_process,
        may_demo=workflow.modifier.is_main_snakefile() and not workflow.overwrite_configfiles,
    )
layout = plan.layout
costs = Costs(plan)

# `-j 32` on two cores would start 32 jobs. Slots hold local jobs to the cores there are.
workflow.register_resource("slots", usable_cores())
MANY_THREADS = min(usable_cores(), 16)
LANGUAGE_MODEL = rf"(?!{ENHANCER}/|{ENSEMBLE}/)[\w-]+"


wildcard_constraints:
    shard=r"\d+",
    kind="plain|augmented",
    rate=r"\d+",
    part="train|val",
    version="noisy|enhanced",
    name=r"[\w-]+",


def orders(*keys):
    """Files named after their contents: a stage's settings and code, or a list of recordings."""
    return lambda wildcards: [plan.order(key.format(**wildcards)) for key in keys]


def script(name):
    # Snakemake does not track a param that takes `input`, so a moved checkout is not stale.
    return lambda wildcards, input: launch.command(HOME, plan, name, dict(wildcards.items()))


def gpus(wildcards, resources):
    return launch.gpu_count(resources)


def needs(stage):
    """A rule's resources. Memory and time are raised on each retry."""

    def cost(wildcards):
        return costs.of(stage, **wildcards)

    def is_local():
        return workflow.is_main_process and workflow.local_exec

    return dict(
        mem_mb=lambda wildcards, attempt: cost(wildcards).memory_mb * attempt,
        runtime=lambda wildcards, attempt: cost(wildcards).minutes * attempt,
        slots=lambda wildcards, threads: min(threads, usable_cores()) * is_local(),
        new_mb=lambda wildcards: cost(wildcards).megabytes,
        new_files=lambda wildcards: cost(wildcards).files,
    )


def target(name):
    def files(wildcards):
        with one_line_errors():
            return targets.files(plan, name)

    return files


def stores(wildcards):
    return plan.store_files(plan.config.frontend(wildcards.name).store)


def starting_model(wildcards):
    start = plan.config.start_of(wildcards.name)
    return layout.model(start) if start else []


def enhanced_if_scored(wildcards):
    return layout.enhanced(wildcards.shard) if wildcards.version == "enhanced" else []


def report_inputs(wildcards):
    return targets.shown_in_report(plan, workflow.dag_settings.targets)


def expected_output(job):
    return space.Output(
        job.output, job.resources.get("new_mb", 0), job.resources.get("new_files", 0)
    )


def preparation_left():
    return sum(
        expected_output(job).megabytes for job in workflow.dag.needrun_jobs() if job.rule.priority
    )


def start_run():
    with one_line_errors():
        runs.begin(plan)
        outputs = [expected_output(job) for job in workflow.dag.needrun_jobs()]
        print(space.check(layout, outputs), file=sys.stderr)
    show_time_left(logger, preparation_left)


def finish_run():
    runs.exit_promptly()
    current = {Path(file) for job in workflow.dag.jobs for file in job.output}
    print(summarise(plan, current), file=sys.stderr)


def print_failures():
    print(runs.failures(plan), file=sys.stderr)
