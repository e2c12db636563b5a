"""Facts about, and tuning for, the machine that this process runs on."""

import atexit
import ctypes
import gc
import os
import platform
import sys
from typing import NamedTuple


class Cost(NamedTuple):
    """What a piece of work is expected to take."""

    seconds: float
    memory_mb: int
    bytes_written: float = 0
    files: int = 0


def usable_cores() -> int:
    if sys.platform == "linux":
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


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
