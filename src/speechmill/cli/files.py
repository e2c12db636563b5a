"""Runs a model over many files, one to a core."""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path
from typing import Any, TypeVar

import torch

from speechmill.corpus.folder import Folder
from speechmill.errors import SpeechmillError
from speechmill.machine import usable_cores

Result = TypeVar("Result")
MAX_PROCESSES = 16  # each holds a network's activations

_work: Callable[[Path], Any]  # inherited by forking, with its model, and never pickled


def audio_in(given: Path) -> list[Path]:
    """The file itself, or the audio at any depth in a folder."""
    if not given.is_dir():
        return [given]
    if not (files := Folder(str(given)).audio):
        raise SpeechmillError(f"there is no audio in {given}")
    return [given / file for file in files]


def each_file(
    work: Callable[[Path], Result], files: Sequence[Path], *, on_gpu: bool
) -> Iterator[Result]:
    """Results in order. Sharing out files scales better than sharing out one clip's arithmetic,
    and takes processes, because threads that decode spend their time passing the GIL."""
    processes = 1 if on_gpu else min(len(files) // 4, usable_cores(), MAX_PROCESSES)
    if processes <= 1:
        yield from map(work, files)
        return
    with ProcessPoolExecutor(processes, get_context("fork"), _adopt, (work,)) as pool:
        yield from pool.map(_work_on, files)


def _adopt(work: Callable[[Path], Any]) -> None:
    global _work
    _work = work
    torch.set_num_threads(1)  # more would hang, in a forked process


def _work_on(file: Path) -> Any:
    return _work(file)
