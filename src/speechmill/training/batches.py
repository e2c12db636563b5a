"""Which examples each step sees, and loading them.

A step's batch depends only on the seed and the step's number, so resuming needs no saved
sampler and gives the same batches with any number of workers.
"""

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
    """An endless stream, from position `start`, in epochs that hold each class equally often."""
    by_class = np.argsort(classes, kind="stable")
    members = np.split(by_class, np.flatnonzero(np.diff(np.asarray(classes)[by_class])) + 1)
    quota = -(-len(classes) // len(members))
    first, skip = divmod(start, quota * len(members))
    for epoch in count(first):
        rng = np.random.default_rng(stable_hash(seed, "epoch", epoch))
        order = rng.permutation(
            np.concatenate([np.resize(rng.permutation(m), quota) for m in members])
        )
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
    """For each list of argument tuples in `batches`, the stacked examples on the device."""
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
            del started  # which ends the workers. The error's traceback would keep them
            raise batch
        yield {key: value.to(hardware.device, non_blocking=True) for key, value in batch.items()}


def loader_workers(hardware: Hardware, threads: int) -> int:
    """On a CPU the cores are better spent on the network."""
    return threads - 1 if hardware.is_gpu else 0


class _Batches(Dataset[Batch | SpeechmillError]):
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
    """Processes that are forked meanwhile keep the block, in every thread that they ever start."""
    before = signal.pthread_sigmask(signal.SIG_BLOCK, STOP_SIGNALS)
    try:
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, before)


def _stop_only_for_the_parent(worker: int) -> None:
    """SLURM and Ctrl-C signal every process, and a worker that died would stop the checkpoint."""
    parent = os.getppid()

    def wait() -> None:
        while signal.sigwaitinfo(STOP_SIGNALS).si_pid != parent:
            continue
        os._exit(0)  # the parent is ending, and waits for its workers

    threading.Thread(target=wait, daemon=True).start()
