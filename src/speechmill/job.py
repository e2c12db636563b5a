"""Runs one Snakemake job: reads its orders, publishes whole outputs, and explains failure.

A job writes in its run's private folder and renames the result into place. Each new run
removes the folders of earlier ones, so a job that outlived its run can publish nothing.
"""

import argparse
import os
import shutil
import sys
import tempfile
import threading
import time
import traceback
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, get_type_hints

from speechmill.errors import SpeechmillError
from speechmill.files import read_json, write_json
from speechmill.layout import Layout
from speechmill.machine import peak_memory_mb
from speechmill.settings import ComputeSettings, restore


@dataclass(frozen=True)
class Job:
    """A job's surroundings: all that may change without making its output stale."""

    layout: Layout
    scratch: Path
    log: Path
    roots: dict[str, str]
    config: dict[str, Any]  # for showing; what a job acts on is in its orders
    threads: int = 1
    gpus: int = 1
    orders: tuple[str, ...] = ()

    @property
    def compute(self) -> ComputeSettings:
        return ComputeSettings(**self.config["compute"])

    def say(self, message: str) -> None:
        print(message, file=sys.stderr, flush=True)
        with self.log.open("a", encoding="utf-8", errors="backslashreplace") as log:
            print(message, file=log)

    def source(self, root: str, file: str) -> Path:
        return Path(self.roots[root], file)

    @contextmanager
    def publishing(self, target: Path) -> Iterator[Path]:
        """Yield a path to write a file or folder at, which then becomes `target` in one step."""
        staging = Path(tempfile.mkdtemp(dir=self.scratch))
        draft = staging / target.name
        yield draft
        if draft.is_file():
            with draft.open("rb") as file:
                os.fsync(file.fileno())
        target.parent.mkdir(parents=True, exist_ok=True)
        if target.is_dir():
            target.rename(staging / "replaced")
        draft.replace(target)
        shutil.rmtree(staging)

    @contextmanager
    def publishing_folder(self, target: Path) -> Iterator[Path]:
        """Like `publishing`, for a shard's folder of files, which is tallied."""
        with self.publishing(target) as folder:
            folder.mkdir()
            yield folder
            count = len(os.listdir(folder))
        self.publish_json(self.layout.tally(target), count)

    def publish_json(self, target: Path, value: object) -> None:
        with self.publishing(target) as draft:
            write_json(draft, value)


def run(work: Callable[..., None]) -> None:
    """Call `work(job, **settings)` with the job's wildcards and the contents of its orders."""
    started = time.monotonic()
    parser = argparse.ArgumentParser(description=work.__doc__)
    parser.add_argument("--run", type=Path, required=True)
    parser.add_argument("--threads", type=int, default=1)
    parser.add_argument("--gpus", type=int, default=1)
    parser.add_argument("--wildcard", nargs=2, action="append", default=[])
    parser.add_argument("--log", type=Path, required=True)
    parser.add_argument("orders", type=Path, nargs="+")
    options = parser.parse_args()
    exit_when_superseded(options.run)

    layout = Layout(options.run.parents[2])
    name = options.log.relative_to(layout.root / "logs").with_suffix("").parts
    failure = options.run / f"{'.'.join(name)}.failed"
    try:
        _perform(work, layout, options)
        failure.unlink(missing_ok=True)
        layout.usage.mkdir(exist_ok=True)
        usage = {"seconds": time.monotonic() - started, "memory_mb": peak_memory_mb()}
        write_json(layout.usage / f"{'.'.join(name)}.json", usage)
    except (Exception, KeyboardInterrupt) as error:
        message = f"speechmill: {' '.join(name)}: {_explain(error, layout)}"
        print(message, file=sys.stderr, flush=True)
        for path in (options.log, failure):
            with suppress(OSError), path.open("a", errors="backslashreplace") as file:
                print(message, file=file)
        os._exit(1)  # a normal exit would wait for loader workers, which ignore SIGTERM


def exit_when_superseded(folder: Path) -> None:
    """End this process once a newer run has removed its folder."""

    def watch() -> None:
        while folder.exists():
            time.sleep(0.5)
        with suppress(OSError):  # its terminal may be gone
            print("speechmill: a newer run has taken over the output", file=sys.stderr, flush=True)
        os._exit(1)

    threading.Thread(target=watch, daemon=True).start()


def _perform(work: Callable[..., None], layout: Layout, options: argparse.Namespace) -> None:
    values = dict(options.wildcard)
    for order in options.orders:
        values |= read_json(order)
    del values["code"]
    hints = get_type_hints(work)
    plan = read_json(options.run / "plan.json")
    options.log.write_text("")
    with tempfile.TemporaryDirectory(dir=options.run, ignore_cleanup_errors=True) as scratch:
        job = Job(
            layout=layout,
            scratch=Path(scratch),
            log=options.log,
            roots=plan["roots"],
            config=plan["config"],
            threads=max(1, options.threads),
            gpus=options.gpus,
            orders=tuple(order.name for order in options.orders),
        )
        work(job, **{key: restore(hints[key], value) for key, value in values.items()})


def _explain(error: BaseException, layout: Layout) -> str:
    if isinstance(error, KeyboardInterrupt):
        return "interrupted"
    if isinstance(error, SpeechmillError):
        return str(error)
    if isinstance(error, OSError) and error.strerror:
        return f"{error.filename or layout.root}: {error.strerror}"
    return traceback.format_exc()
