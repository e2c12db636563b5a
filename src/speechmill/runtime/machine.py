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
FLOAT32_COST = 2.5  # how many times longer a network takes than in bfloat16


class Cost(NamedTuple):
    """What a piece of work is expected to take."""

    seconds: float
    memory_mb: int
    bytes_written: float = 0
    files: int = 0
    core_seconds: float = 0  # of a network on one core. If so, `seconds` is for a GPU
    sharded: bool = True  # whether it is cut into jobs that run side by side


class Machine(NamedTuple):
    """What a machine has that decides how long work takes on it."""

    cores: int
    gpu: bool
    bfloat16: bool

    def seconds(self, cost: Cost, threads: int = 1) -> float:
        """Estimate how long a piece of work takes as one job with so many threads."""
        if self.gpu or not cost.core_seconds:
            return cost.seconds
        slowdown = 1 if self.bfloat16 else FLOAT32_COST
        speed = min(threads, self.cores) ** THREAD_GAIN / slowdown
        return float(cost.core_seconds / speed)

    def seconds_alone(self, cost: Cost) -> float:
        """Estimate how long a whole stage takes when it has the machine to itself."""
        if not cost.sharded or (self.gpu and cost.core_seconds):
            return self.seconds(cost, min(self.cores, MOST_THREADS))
        return self.seconds(cost) / self.cores


@cache
def this_machine() -> Machine:
    """Describe this machine, as far as that can be done without importing torch."""
    flags = Path("/proc/cpuinfo").read_text() if sys.platform == "linux" else ""
    has_bfloat16 = "avx512_bf16" in flags or "amx_bf16" in flags
    return Machine(cores=usable_cores(), gpu=bool(gpu_devices()), bfloat16=has_bfloat16)


def gpu_cards() -> list[str]:
    """Return the GPUs that this process may use, as CUDA_VISIBLE_DEVICES names them."""
    count = len([card for card in glob(GPU_FILES) if os.access(card, os.R_OK | os.W_OK)])
    all_cards = ",".join(map(str, range(count)))
    visible = os.environ.get("CUDA_VISIBLE_DEVICES", all_cards).replace(" ", "").split(",")
    names = takewhile(re.compile(r"\d|GPU-|MIG-").match, visible)  # CUDA stops at one such as -1
    return list(names)[:count]


@cache
def gpu_devices() -> list[str]:
    """Return the GPUs that torch can use: `gpu_cards`, or none if it was built for the CPU."""
    from importlib.metadata import distributions  # too slow an import for every job

    cards = gpu_cards()
    if cards and any(torch.version.endswith("+cpu") for torch in distributions(name="torch")):
        return []
    return cards


def usable_cores() -> int:
    """Return the number of cores that this process may run on."""
    return os.process_cpu_count() or 1


def network_threads() -> int:
    """Return how many threads a network should use. Like torch, this heeds OMP_NUM_THREADS."""
    asked = os.environ.get("OMP_NUM_THREADS", "")
    return int(asked) if asked.isdecimal() else min(usable_cores(), MOST_THREADS)


def tune_memory() -> None:
    """Tune the allocator and the garbage collector for speed.

    Call this in our own processes, before their heavy imports, and never in a user's. Without it,
    glibc would return each large block to the kernel and fault it in again page by page, which
    takes nearly half of a CNN's training step on a CPU. The collector would go through every
    module, or every row of a corpus, again and again, and once more at exit.
    """
    gc.set_threshold(20_000, 20, 100)
    atexit.register(_skip_last_collection)
    if platform.libc_ver()[0] == "glibc":
        trim_threshold = -1  # M_TRIM_THRESHOLD in malloc.h
        mmap_max = -4  # M_MMAP_MAX
        libc = ctypes.CDLL(None)
        libc.mallopt(mmap_max, 0)
        libc.mallopt(trim_threshold, 2**31 - 1)


def _skip_last_collection() -> None:
    # Triton, which torch's CUDA builds import, lists as leaked all that is not collected.
    if "triton" not in sys.modules:
        gc.freeze()


def thread_settings() -> dict[str, str]:
    """Return the environment variables for our own processes to have before they import torch.

    An idle OpenMP thread spins for milliseconds. On shared cores, it holds up the one it waits for.
    So the spinning is cut short, unless the user has chosen how threads wait.
    """
    if "OMP_WAIT_POLICY" in os.environ or "GOMP_SPINCOUNT" in os.environ:
        return {}
    return {"GOMP_SPINCOUNT": "1000"}


def versions(libraries: Iterable[str]) -> dict[str, str]:
    """Return the versions of speechmill, of Python, and of those `libraries` that are installed."""
    from importlib.metadata import distributions

    installed = {package.name.lower(): package.version for package in distributions()}
    basics = {"speechmill": __version__, "Python": platform.python_version()}
    return basics | {name: installed[name] for name in libraries if name in installed}


def duration(seconds: float) -> str:
    """Return a length of time for people to read, such as "45 s", "12 min" or "2.5 h"."""
    if seconds < 90:
        return f"{seconds:.0f} s"
    if seconds < 90 * 60:
        return f"{seconds / 60:.0f} min"
    return f"{seconds / 3600:.1f} h"
