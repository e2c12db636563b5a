"""What a run prints when it starts and when it ends."""

import sys
from pathlib import Path

from speechmill.config.whole import ENSEMBLE
from speechmill.output.space import check_space
from speechmill.output.tidy import WRITTEN
from speechmill.report.summary import SUMMARIES
from speechmill.runtime.errors import say
from speechmill.runtime.files import read_json
from speechmill.runtime.progress import share_file
from speechmill.workflow.display import Display
from speechmill.workflow.engine import Engine
from speechmill.workflow.forecast import Work
from speechmill.workflow.terminal import terminal

START_UP_SECONDS = 0.5  # of a job


def announce(engine: Engine) -> None:
    """Check the disk, and start showing the time left."""
    jobs = engine.jobs(pending=True)
    outputs = [
        (job.output, 1000 * job.resources.get("new_kb", 0), job.resources.get("new_files", 0))
        for job in jobs
    ]
    say(check_space(engine.plan.config.output, outputs))
    for job in jobs:
        engine.work[job] = Work(
            job.rule.name,
            " ".join([job.rule.name, *filter(None, [job.wildcards.get("name")])]),
            START_UP_SECONDS + job.resources.get("expected_s", 0),
            job.threads,
            share_file(engine.plan.folder, job.log),
        )
    engine.display = Display(list(engine.work.values()), engine.cores)
    engine.display.start()


def summarise(engine: Engine) -> None:
    """Print what the run has made, with its counts and scores."""
    engine.close_display()
    jobs = sorted(
        engine.jobs(), key=lambda job: (ENSEMBLE not in job.wildcards, job.output[0]), reverse=True
    )
    tops = {engine.records.name(path).partition("/")[0] for job in jobs for path in job.output}
    made = [f"{top}/" if top in WRITTEN else top for top in sorted(tops - {".state"})]
    lines = [f"\nspeechmill: up to date in {engine.plan.config.output}: {' '.join(made)}"]
    for rule, (output, describe) in SUMMARIES.items():
        for job in jobs:
            if job.rule.name == rule:
                lines += describe(read_json(Path(job.output.get(output))), *job.wildcards)
    print("\n".join(lines) + "\n", file=sys.stderr)


def show_failures(engine: Engine) -> None:
    """Print what the failed jobs said, if it went to a cluster's log or was buried since."""
    engine.close_display()
    if terminal.quiet and terminal.executing and engine.snakemake.runs_locally:
        return
    said = dict.fromkeys(path.read_text() for path in sorted(engine.plan.folder.glob("*.failed")))
    print("\n".join([line for line in said if "another rank" not in line][-5:]), file=sys.stderr)
