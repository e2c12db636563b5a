"""What a run prints beside Snakemake's own lines."""

import logging
import sys
import time
from pathlib import Path

from speechmill.config import ENSEMBLE
from speechmill.errors import say
from speechmill.files import read_json
from speechmill.machine import duration
from speechmill.output.space import check_space
from speechmill.output.tidy import WRITTEN
from speechmill.report.summary import SUMMARIES
from speechmill.workflow.engine import Engine
from speechmill.workflow.plan import Plan

SECONDS_BETWEEN_LINES = 10


def announce(engine: Engine, logger: logging.Logger) -> None:
    """Check the disk, and add the time left to Snakemake's count of jobs. Training has its own."""
    jobs = engine.jobs(pending=True)
    sizes = {job: 1000 * job.resources.get("new_kb", 0) for job in jobs}
    outputs = [(job.output, size, job.resources.get("new_files", 0)) for job, size in sizes.items()]
    say(check_space(engine.plan.config.output, outputs))
    total = sum(size for job, size in sizes.items() if job.rule.priority)
    started = said = time.monotonic()

    def on_record(record: logging.LogRecord) -> bool:
        nonlocal said
        if hasattr(record, "done") and (now := time.monotonic()) - said > SECONDS_BETWEEN_LINES:
            # Preparation's time follows the bytes that it writes.
            said, left = now, sum(sizes[j] for j in engine.jobs(pending=True) if j.rule.priority)
            if 0 < left < total:
                rest = duration((now - started) * left / (total - left))
                say(f"{1 - left / total:.0%} prepared; about {rest} left")
        return True

    logger.addFilter(on_record)


def summarise(engine: Engine) -> None:
    jobs = sorted(
        engine.jobs(), key=lambda job: (ENSEMBLE not in job.wildcards, job.output[0]), reverse=True
    )
    tops = {engine.records.name(path).partition("/")[0] for job in jobs for path in job.output}
    made = [f"{top}/" if top in WRITTEN else top for top in sorted(tops - {".state"})]
    lines = [f"\nspeechmill: up to date in {engine.plan.config.output}: {' '.join(made)}"]
    for rule, (output, describe) in SUMMARIES.items():
        for job in (job for job in jobs if job.rule.name == rule):
            lines += describe(read_json(Path(job.output.get(output))), *job.wildcards)
    print("\n".join(lines) + "\n", file=sys.stderr)


def show_failures(plan: Plan) -> None:
    """What the jobs that failed said, wherever they ran."""
    said = dict.fromkeys(path.read_text() for path in sorted(plan.folder.glob("*.failed")))
    print("\n".join([line for line in said if "another rank" not in line][-5:]), file=sys.stderr)
