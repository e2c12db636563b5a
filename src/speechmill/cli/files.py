"""Runs a model over many files, one to a core."""

import os
import signal
import sys
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context, parent_process
from pathlib import Path
from typing import Any

from speechmill.audio.given import Media, as_media
from speechmill.corpus.folder import Folder
from speechmill.runtime.errors import SpeechmillError
from speechmill.runtime.machine import usable_cores
from speechmill.runtime.relay import Relay

STANDARD = Path("-")  # the name for standard input or output
MAX_PROCESSES = 16  # each holds a network's activations

_work: Callable[[Any], Any]  # inherited by forking, with its model, and never pickled


def audio_in(given: Path) -> list[Path]:
    """Return the audio files at any depth in a folder, or else the given file itself."""
    if given == STANDARD or not given.is_dir():
        return [given]
    files = Folder(str(given)).audio
    if not files:
        raise SpeechmillError(f"there is no audio in {given}")
    return [given / file for file in files]


def opened(file: Path) -> Media:
    """Return what to decode: the file itself, or the bytes of standard input.

    Standard input is read whole, since many formats cannot be decoded without seeking.
    """
    return as_media(sys.stdin.buffer) if file == STANDARD else file


def processes_for(files: int) -> int:
    """Return how many processes should share so many files.

    Sharing out files scales better than sharing out one clip's arithmetic. It takes processes,
    because threads that decode spend their time passing the GIL.
    """
    return max(1, min(files // 4, usable_cores(), MAX_PROCESSES))


def prepare_to_fork(processes: int) -> None:
    """Keep networks to one thread if there will be several processes. Call it before opening one.

    A process that is forked from one with threads would hang.
    """
    if processes > 1:
        os.environ.update(OMP_NUM_THREADS="1", MKL_NUM_THREADS="1")


def each_file[Item, Result](
    work: Callable[[Item], Result],
    files: Sequence[Item],
    processes: int,
    relay: Relay[Any, Any] | None = None,
) -> Iterator[Result]:
    """Yield `work(file)` for each file in order, from so many processes.

    A forked process cannot use its parent's GPU, so a model there needs one process or a `relay`.
    """
    processes = min(processes, len(files))
    if processes <= 1:
        yield from map(work, files)
        return
    if relay:
        relay.open(processes)
    with ProcessPoolExecutor(
        processes, get_context("fork"), initializer=_start_worker, initargs=(work, relay)
    ) as pool:
        results = pool.map(_work_on, files)  # this forks, so it comes before any thread
        server = relay.serve() if relay else None
        yield from results
    if server:
        server.join()


def _start_worker(work: Callable[[Any], Any], relay: Relay[Any, Any] | None) -> None:
    global _work
    _work = work
    if relay:
        relay.connect()
    signal.signal(signal.SIGINT, signal.SIG_DFL)  # or after Ctrl-C it would start on the next file
    threading.Thread(target=_end_with_parent, daemon=True).start()


def _end_with_parent() -> None:
    """Wait for the command to end, even by SIGKILL, and then end this worker."""
    if parent := parent_process():
        parent.join()
        os._exit(1)


def _work_on(file: object) -> Any:
    return _work(file)
