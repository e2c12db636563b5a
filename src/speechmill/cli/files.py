"""Runs a model over many files, one to a core."""

from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path
from typing import TypeVar

import torch

from speechmill.corpus.folder import Folder
from speechmill.errors import SpeechmillError
from speechmill.machine import usable_cores

Result = TypeVar("Result")
MAX_THREADS = 8  # each holds a network's activations


def audio_in(given: Path, *, skip: str = "") -> list[Path]:
    """The file itself, or the audio at any depth in a folder."""
    if not given.is_dir():
        return [given]
    if not (files := Folder(str(given), skip=skip).audio):
        raise SpeechmillError(f"there is no audio in {given}")
    return [given / file for file in files]


def each_file(work: Callable[[Path], Result], files: Sequence[Path]) -> Iterator[Result]:
    """Results in order. Sharing out files scales better than sharing out one clip's arithmetic."""
    threads = min(len(files), usable_cores(), MAX_THREADS)
    torch.set_num_threads(usable_cores() // threads)
    if threads == 1:
        yield from map(work, files)
        return
    with ThreadPoolExecutor(threads) as pool:
        pending: deque[Future[Result]] = deque()
        for file in files:
            pending.append(pool.submit(work, file))
            if len(pending) > 2 * threads:
                yield pending.popleft().result()
        yield from (future.result() for future in pending)
