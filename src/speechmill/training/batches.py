"""Which examples each step sees, and loading them.

A step's batch depends only on the seed and the step's number, so resuming needs no saved
sampler and gives the same batches with any number of workers.
"""

import math
import os
import signal
import threading
import warnings
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from itertools import count, islice
from typing import Any

import numpy as np
from torch.utils.data import DataLoader, Dataset, default_collate

from speechmill.runtime.errors import SpeechmillError
from speechmill.runtime.seeds import stable_hash
from speechmill.training.hardware import Hardware
from speechmill.training.task import Batch, Example

STOP_SIGNALS = (signal.SIGTERM, signal.SIGINT)
Draw = tuple[int, int]  # an example's index, and the seed for its random choices


def draws(classes: Sequence[int], *, seed: int, start: int = 0) -> Iterator[Draw]:
    """Yield the examples to train on, without end, from position `start` of the stream.

    `classes` has the class of each example. Every epoch holds each class equally often, so it
    repeats the examples of a small class, and leaves out some of a large one.
    """
    by_class = np.argsort(classes, kind="stable")
    class_starts = np.flatnonzero(np.diff(np.asarray(classes)[by_class])) + 1
    members = np.split(by_class, class_starts)  # the indices of each class's examples
    per_class = math.ceil(len(classes) / len(members))
    first_epoch, skip = divmod(start, per_class * len(members))
    for epoch in count(first_epoch):
        rng = np.random.default_rng(stable_hash(seed, "epoch", epoch))
        chosen = [np.resize(rng.permutation(indices), per_class) for indices in members]
        order = rng.permutation(np.concatenate(chosen))
        seeds = rng.integers(2**63, size=len(order))
        yield from islice(zip(order.tolist(), seeds.tolist(), strict=True), skip, None)
        skip = 0


def load(
    example: Callable[..., Example],
    batches: Iterable[Sequence[Any]],
    hardware: Hardware,
    *,
    workers: int,
) -> Iterator[Batch]:
    """Yield batches of stacked examples, on the device.

    Each item of `batches` describes one batch, as a tuple of arguments to `example` for each of
    its examples. With no `workers`, they are loaded in this process.
    """
    loader = DataLoader(
        _Batches(example),
        sampler=batches,
        batch_size=None,
        num_workers=workers,
        pin_memory=hardware.is_gpu,
        worker_init_fn=_stop_only_for_the_parent,
        multiprocessing_context="fork" if workers else None,
    )
    # Workers are forked, since a fork server would have to be sent the whole task at every
    # validation. Python warns of CUDA's and torch's threads, whose locks a worker never takes.
    with warnings.catch_warnings(), _stop_signals_blocked():
        warnings.filterwarnings("ignore", "This process .* is multi-threaded", DeprecationWarning)
        started = iter(loader)
    for batch in started:
        if isinstance(batch, SpeechmillError):
            del started  # this ends the workers, which the error's traceback would keep alive
            raise batch
        yield {key: value.to(hardware.device, non_blocking=True) for key, value in batch.items()}


def loader_workers(hardware: Hardware, threads: int) -> int:
    """Return how many processes should load batches.

    On a CPU there are none, since the cores are better spent on the network.
    """
    return threads - 1 if hardware.is_gpu else 0


class _Batches(Dataset[Batch | SpeechmillError]):
    """A dataset whose items are whole batches, indexed by the arguments of their examples."""

    def __init__(self, example: Callable[..., Example]) -> None:
        self.example = example

    def __getitem__(self, arguments: Sequence[tuple[Any, ...]]) -> Batch | SpeechmillError:
        try:
            batch: Batch = default_collate([self.example(*each) for each in arguments])
        except SpeechmillError as error:
            return error  # the loader would bury a raised one in a worker's traceback
        return batch


@contextmanager
def _stop_signals_blocked() -> Iterator[None]:
    """Block the stop signals for a while.

    Processes that are forked meanwhile keep the block, in every thread that they ever start.
    """
    before = signal.pthread_sigmask(signal.SIG_BLOCK, STOP_SIGNALS)
    try:
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, before)


def _stop_only_for_the_parent(worker: int) -> None:
    """Have a loader's worker ignore the stop signals, unless its parent sent them.

    SLURM and Ctrl-C signal every process, and a worker that died would stop the checkpoint.
    """
    parent = os.getppid()

    def wait() -> None:
        while signal.sigwaitinfo(STOP_SIGNALS).si_pid != parent:
            continue
        os._exit(0)  # the parent is ending, and waits for its workers

    threading.Thread(target=wait, daemon=True).start()
