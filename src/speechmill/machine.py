"""Facts about, and tuning for, the machine that this process runs on."""

import atexit
import ctypes
import gc
import os
import platform
import resource
import sys
from pathlib import Path


def usable_cores() -> int:
    if sys.platform == "linux":
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


def peak_memory_mb() -> float:
    if sys.platform == "linux":
        # getrusage would also count the Snakemake process that this one was forked from.
        return int(Path("/proc/self/status").read_text().split("VmHWM:")[1].split()[0]) / 1000
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 10**6


def tune_memory() -> None:
    """For our own processes, before their heavy imports: never for a user's.

    glibc would return each large block to the kernel and fault it in again page by page, which
    takes nearly half of a CNN's training step on a CPU. The collector would go through every
    module, or every row of a corpus, again and again, and once more at exit.
    """
    gc.set_threshold(20_000, 20, 100)
    atexit.register(gc.freeze)
    if platform.libc_ver()[0] == "glibc":
        trim_threshold, mmap_max = -1, -4
        libc = ctypes.CDLL(None)
        libc.mallopt(mmap_max, 0)
        libc.mallopt(trim_threshold, 2**31 - 1)


def duration(seconds: float) -> str:
    if seconds < 90:
        return f"{seconds:.0f} s"
    return f"{seconds / 60:.0f} min" if seconds < 5400 else f"{seconds / 3600:.1f} h"
