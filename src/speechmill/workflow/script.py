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
# How an option's text becomes a value, for the types that are not given as JSON.
READERS: dict[Any, Callable[[str], Any]] = {
    Path: Path,
    Output: Path,
    Store: lambda text: Path(text).parent if text.endswith(".mdb") else Path(text),
    str: str,
}
log = logging.getLogger("speechmill")


def _name_missing_module(kind: type[BaseException], error: BaseException, trace: Any) -> None:
    """Report a failed import in one line, and any other uncaught error as usual."""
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
    """Call a script's `main` with the command line's values. If it fails, say why and exit."""
    hints = get_type_hints(main, include_extras=True)
    values = _parse(main, hints)
    scratch = values.pop("scratch")
    log_file = values.pop("log")
    _log_to_screen()
    if scratch:
        report_to(share_file(scratch, log_file))
    try:
        if log_file:
            log.addHandler(logging.FileHandler(log_file, encoding="utf-8", errors="replace"))
        _call(main, values, hints, scratch)
    except (Exception, KeyboardInterrupt) as error:
        _report_failure(error, log_file, scratch)
        os._exit(1)  # a normal exit could wait for threads, or for other ranks


def _log_to_screen() -> None:
    erase = ERASE_LINE if can_erase() else ""  # the run's progress may be on the line
    screen = logging.StreamHandler()
    screen.setFormatter(logging.Formatter(f"{erase}%(message)s"))
    log.addHandler(screen)
    log.setLevel(logging.INFO)


def _report_failure(error: BaseException, log_file: Path | None, scratch: Path | None) -> None:
    """Log why the job failed, and leave word of it for the run."""
    message = f"speechmill: {_job_name(log_file)}: {_explain(error, scratch)}"
    if isinstance(error, SpeechmillError) and not isinstance(error, PassingTrouble):
        report_news("incurable")
    if scratch:
        with suppress(OSError):
            (scratch / f"{time.time_ns()}.failed").write_text(message, errors="replace")
    logging.raiseExceptions = False  # the disk may be full
    log.error(message)


def _job_name(log_file: Path | None) -> str:
    """Name a job after its log, or else its script: `logs/train/main.log` gives "train main"."""
    path = str(log_file or Path(sys.argv[0]).name)
    below_logs = path.rpartition("logs/")[2]
    without_suffix = below_logs.rpartition(".")[0]
    return without_suffix.replace("/", " ")


def _parse(main: Callable[..., Any], hints: dict[str, Any]) -> dict[str, Any]:
    """Read the command line: `--log`, `--scratch`, and an option for each parameter of `main`."""
    parser = argparse.ArgumentParser(description=sys.modules[main.__module__].__doc__)
    parser.add_argument("--log", type=Path, help="a file that gets the messages too")
    parser.add_argument("--scratch", type=Path, help="the run's folder, for drafts")
    for name, parameter in inspect.signature(main).parameters.items():
        kind = hints[name]
        many = get_origin(kind) is list and get_args(kind)[0] in READERS  # any other list is JSON
        parser.add_argument(
            f"--{name.replace('_', '-')}",
            type=_reader(get_args(kind)[0] if many else kind),
            nargs="*" if many else None,
            default=parameter.default,
            required=parameter.default is parameter.empty,
        )
    return vars(parser.parse_args())


def _reader(kind: Any) -> Callable[[str], Any]:
    """Return the function that turns an option's text into a value of that type."""
    if kind in READERS:
        return READERS[kind]
    return lambda text: restore(kind, json.loads(text))


def _call(main: Any, values: dict[str, Any], hints: dict[str, Any], scratch: Path | None) -> None:
    """Call `main` with drafts in place of its outputs, and then publish the drafts."""
    drafts: dict[Path, Path] = {}  # by the output that each is to become
    with ExitStack() as stack:

        @cache
        def staging(folder: Path) -> Path:
            """Return a temporary folder for the drafts of the outputs in `folder`.

            There is one for each, so that outputs which lie together are drafted together.
            """
            folder.mkdir(parents=True, exist_ok=True)
            # A draft can be renamed into place only within one file system.
            near = scratch if scratch and scratch.stat().st_dev == folder.stat().st_dev else folder
            made = tempfile.TemporaryDirectory(prefix=".", dir=near, ignore_cleanup_errors=True)
            return Path(stack.enter_context(made))

        def draft(target: Path) -> Path:
            return drafts.setdefault(target, staging(target.parent) / target.name)

        for name, value in values.items():
            if hints[name] == Output:
                values[name] = draft(value)
            elif hints[name] == list[Output]:
                values[name] = [draft(target) for target in value]
        wants_another_try = main(**values)
        if wants_another_try and scratch:
            first_output = next(iter(drafts))
            ask_to_redo(_output_folder(scratch), first_output)
        _publish({target: made for target, made in drafts.items() if made.exists()})


def _publish(drafts: dict[Path, Path]) -> None:
    """Put each draft in its output's place, once all of them are on the disk."""
    for draft in drafts.values():
        if draft.is_dir():
            write_contents(draft)
        else:
            sync(draft)
    end_if_replaced()
    for target, draft in drafts.items():
        if target.is_dir():
            if victim := foreign_file(target):
                raise SpeechmillError(f"{victim} is in the way, and speechmill did not make it")
            target.rename(draft.with_name(f".old {draft.name}"))  # deleted with the drafts' folder
        draft.replace(target)


def _output_folder(scratch: Path) -> Path:
    """Return the output folder, in which a run's private folder lies three levels down."""
    return scratch.parents[2]


def _explain(error: BaseException, scratch: Path | None) -> str:
    """Return one line for an error that the user can act on, and a traceback for any other.

    A damaged file is also marked to be made again.
    """
    if isinstance(error, DamagedFile) and scratch:
        ask_to_redo(_output_folder(scratch), error.path)
        return f"{error}; the next run makes it again"
    if isinstance(error, SpeechmillError | OSError | KeyboardInterrupt):
        return in_one_line(error) or "interrupted"
    return traceback.format_exc()
