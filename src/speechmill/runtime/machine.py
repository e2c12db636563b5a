"""Facts about, and tuning for, the machine that this process runs on."""

import atexit
import ctypes
import gc
import os
import platform
import re
import sys
from collections.abc import Iterable
from functools import cache
from glob import glob
from itertools import takewhile
from pathlib import Path
from typing import NamedTuple

from speechmill import __version__

MOST_THREADS = 16  # of one network
GPU_FILES = "/dev/nvidia[0-9]*"
THREAD_GAIN = 0.7  # a network's speed goes with about this power of its threads
FLOAT32_COST = 2.5  # beside bfloat16


class Cost(NamedTuple):
    """What a piece of work is expected to take."""

    seconds: float
    memory_mb: int
    bytes_written: float = 0
    files: int = 0
    core_seconds: float = 0  # of a network on one core. If so, `seconds` is for a GPU
    sharded: bool = True


class Machine(NamedTuple):
    cores: int
    gpu: bool
    bfloat16: bool

    def seconds(self, cost: Cost, threads: int = 1) -> float:
        if self.gpu or not cost.core_seconds:
            return cost.seconds
        speed = min(threads, self.cores) ** THREAD_GAIN / (1 if self.bfloat16 else FLOAT32_COST)
        return float(cost.core_seconds / speed)

    def seconds_alone(self, cost: Cost) -> float:
        """For a whole stage that has the machine to itself."""
        if not cost.sharded or (self.gpu and cost.core_seconds):
            return self.seconds(cost, min(self.cores, MOST_THREADS))
        return self.seconds(cost) / self.cores


@cache
def this_machine() -> Machine:
    """As far as can be told without importing torch."""
    flags = Path("/proc/cpuinfo").read_text() if sys.platform == "linux" else ""
    return Machine(
        usable_cores(), bool(gpu_devices()), "avx512_bf16" in flags or "amx_bf16" in flags
    )


def gpu_cards() -> list[str]:
    """The GPUs that this process may use, as CUDA_VISIBLE_DEVICES names them."""
    count = sum(os.access(card, os.R_OK | os.W_OK) for card in glob(GPU_FILES))
    visible = os.environ.get("CUDA_VISIBLE_DEVICES", ",".join(map(str, range(count))))
    names = takewhile(re.compile(r"\d|GPU-|MIG-").match, visible.replace(" ", "").split(","))
    return list(names)[:count]


@cache
def gpu_devices() -> list[str]:
    """The same, unless torch was built for the CPU alone."""
    from importlib.metadata import distributions  # too slow an import for every job

    cards = gpu_cards()
    return (
        []
        if cards and any(t.version.endswith("+cpu") for t in distributions(name="torch"))
        else cards
    )


def usable_cores() -> int:
    return os.process_cpu_count() or 1


def tune_memory() -> None:
    """For our own processes, before their heavy imports: never for a user's.

    glibc would return each large block to the kernel and fault it in again page by page, which
    takes nearly half of a CNN's training step on a CPU. The collector would go through every
    module, or every row of a corpus, again and again, and once more at exit.
    """
    gc.set_threshold(20_000, 20, 100)
    atexit.register(_skip_last_collection)
    if platform.libc_ver()[0] == "glibc":
        trim_threshold, mmap_max = -1, -4
        libc = ctypes.CDLL(None)
        libc.mallopt(mmap_max, 0)
        libc.mallopt(trim_threshold, 2**31 - 1)


def _skip_last_collection() -> None:
    # Triton, which torch's CUDA builds import, lists as leaked all that is not collected.
    if "triton" not in sys.modules:
        gc.freeze()


def thread_settings() -> dict[str, str]:
    """For the environment of our own processes, before they import torch.

    An idle OpenMP thread spins for milliseconds. On shared cores, it holds up the one it waits for.
    """
    return (
        {} if {"OMP_WAIT_POLICY", "GOMP_SPINCOUNT"} & {*os.environ} else {"GOMP_SPINCOUNT": "1000"}
    )


def versions(libraries: Iterable[str]) -> dict[str, str]:
    """Ours, Python's, and those of the libraries that are installed."""
    from importlib.metadata import distributions

    installed = {package.name.lower(): package.version for package in distributions()}
    own = {"speechmill": __version__, "Python": platform.python_version()}
    return own | {name: installed[name] for name in libraries if name in installed}


def duration(seconds: float) -> str:
    if seconds < 90:
        return f"{seconds:.0f} s"
    return f"{seconds / 60:.0f} min" if seconds < 5400 else f"{seconds / 3600:.1f} h"
