"""Runs a function in `workflow_scripts/` as a command, with an option for each parameter.

Paths and text are given as they are, and all else as JSON. The function writes each `Output` as a
draft, which takes the output's place once all are whole. If it returns True, some input could not
be read, and the next run tries the job again.
"""

import argparse
import inspect
import json
import logging
import os
import sys
import tempfile
import time
import traceback
from collections.abc import Callable
from contextlib import ExitStack, suppress
from functools import cache
from pathlib import Path
from typing import Annotated, Any, get_args, get_origin, get_type_hints

from speechmill.config.settings import restore
from speechmill.output.records import ask_to_redo
from speechmill.runtime.contents import foreign_file, write_contents
from speechmill.runtime.errors import DamagedFile, PassingTrouble, SpeechmillError, in_one_line
from speechmill.runtime.files import sync
from speechmill.runtime.machine import thread_settings, tune_memory
from speechmill.runtime.progress import end_if_replaced, report_news, report_to, share_file
from speechmill.workflow.terminal import ERASE_LINE, can_erase

Output = Annotated[Path, "written by the script"]
Store = Annotated[Path, "the data.mdb of an LMDB; the script is given its folder"]
READERS: dict[Any, Callable[[str], Any]] = {
    Path: Path,
    Output: Path,
    Store: lambda text: Path(text).parent if text.endswith(".mdb") else Path(text),
    str: str,
}
log = logging.getLogger("speechmill")


def _name_missing_module(kind: type[BaseException], error: BaseException, trace: Any) -> None:
    if isinstance(error, ModuleNotFoundError):
        sys.exit(
            f"speechmill: this step needs {error.name}; install the `train` extra, or run `prepare`"
        )
    sys.__excepthook__(kind, error, trace)


# Scripts import this module first, so that these apply to their other imports.
sys.excepthook = _name_missing_module
tune_memory()
os.environ.update(thread_settings(), OPENBLAS_NUM_THREADS="1")  # a job shares out its own cores


def run(main: Callable[..., bool | None]) -> None:
    hints = get_type_hints(main, include_extras=True)
    values = _parse(main, hints)
    scratch, log_file = values.pop("scratch"), values.pop("log")
    log.addHandler(screen := logging.StreamHandler())
    screen.setFormatter(logging.Formatter(f"{ERASE_LINE * can_erase()}%(message)s"))
    log.setLevel(logging.INFO)
    if scratch:
        report_to(share_file(scratch, log_file))
    try:
        if log_file:
            log.addHandler(logging.FileHandler(log_file, encoding="utf-8", errors="replace"))
        _call(main, values, hints, scratch)
    except (Exception, KeyboardInterrupt) as error:
        job = str(log_file or Path(sys.argv[0]).name).rpartition("logs/")[2].rpartition(".")[0]
        message = f"speechmill: {job.replace('/', ' ')}: {_explain(error, scratch)}"
        if isinstance(error, SpeechmillError) and not isinstance(error, PassingTrouble):
            report_news("incurable")
        if scratch:
            with suppress(OSError):
                (scratch / f"{time.time_ns()}.failed").write_text(message, errors="replace")
        logging.raiseExceptions = False  # the disk may be full
        log.error(message)
        os._exit(1)  # a normal exit could wait for threads, or for other ranks


def _parse(main: Callable[..., Any], hints: dict[str, Any]) -> dict[str, Any]:
    parser = argparse.ArgumentParser(description=sys.modules[main.__module__].__doc__)
    parser.add_argument("--log", type=Path, help="a file that gets the messages too")
    parser.add_argument("--scratch", type=Path, help="the run's folder, for drafts")
    for name, parameter in inspect.signature(main).parameters.items():
        many = get_origin(kind := hints[name]) is list and get_args(kind)[0] in READERS
        parser.add_argument(
            f"--{name.replace('_', '-')}",
            type=READERS.get(get_args(kind)[0] if many else kind)
            or (lambda text, kind=kind: restore(kind, json.loads(text))),  # type: ignore[misc]
            nargs="*" if many else None,
            default=parameter.default,
            required=parameter.default is parameter.empty,
        )
    return vars(parser.parse_args())


def _call(main: Any, values: dict[str, Any], hints: dict[str, Any], scratch: Path | None) -> None:
    drafts: dict[Path, Path] = {}
    with ExitStack() as stack:

        @cache
        def staging(folder: Path) -> Path:
            """One for each folder, so that outputs which lie together are drafted together."""
            folder.mkdir(parents=True, exist_ok=True)
            near = scratch if scratch and scratch.stat().st_dev == folder.stat().st_dev else folder
            made = tempfile.TemporaryDirectory(prefix=".", dir=near, ignore_cleanup_errors=True)
            return Path(stack.enter_context(made))

        def draft(target: Path) -> Path:
            return drafts.setdefault(target, staging(target.parent) / target.name)

        for name, value in values.items():
            if hints[name] in (Output, list[Output]):
                values[name] = draft(value) if hints[name] == Output else list(map(draft, value))
        if main(**values) and scratch:
            ask_to_redo(scratch.parents[2], next(iter(drafts)))
        written = {target: made for target, made in drafts.items() if made.exists()}
        for made in written.values():
            write_contents(made) if made.is_dir() else sync(made)
        end_if_replaced()
        for target, made in written.items():
            if target.is_dir() and (victim := foreign_file(target)):
                raise SpeechmillError(f"{victim} is in the way, and speechmill did not make it")
            if target.is_dir():
                target.rename(made.with_name(f".old {made.name}"))
            made.replace(target)


def _explain(error: BaseException, scratch: Path | None) -> str:
    if isinstance(error, DamagedFile) and scratch:
        ask_to_redo(scratch.parents[2], error.path)
        return f"{error}; the next run makes it again"
    if isinstance(error, SpeechmillError | OSError | KeyboardInterrupt):
        return in_one_line(error) or "interrupted"
    return traceback.format_exc()
