"""The examples a second that a task trains at."""

import math
import time
from itertools import batched, repeat
from typing import Literal

from speechmill.check.stock import stock_step
from speechmill.runtime.errors import SpeechmillError
from speechmill.training.batches import draws, load, loader_workers
from speechmill.training.hardware import Hardware
from speechmill.training.step import TrainStep
from speechmill.training.task import Task

# The training loop's step and loader; that step on one batch that is already on the device; and
# float32 PyTorch as a tutorial would write it, with the same loader.
Way = Literal["ours", "resident", "stock"]


def pace(task: Task, way: Way, hardware: Hardware, threads: int, seconds: float) -> float:
    """Over about that long. A first step that is longer still is not repeated."""
    workers = loader_workers(hardware, threads)
    stream = batched(draws(task.classes, seed=0), task.batch_size)
    batches = load(task.example, stream, hardware, workers=workers)
    step = stock_step(task, hardware.device) if way == "stock" else TrainStep(task, hardware)
    if way == "resident":
        batches = repeat(next(batches))

    def rate(steps: int, seconds: float) -> float:
        done, started = 0, time.perf_counter()
        while done < steps or time.perf_counter() - started < seconds:
            measures = step(next(batches), done := done + 1)
        if not math.isfinite(measures["loss"]):  # this waits for the device
            raise SpeechmillError("the loss is not finite")
        return done * task.batch_size / (time.perf_counter() - started)

    first = rate(1 + 2 * workers, 0)  # it warms up, and empties the loader's queue
    return (
        first
        if first < task.batch_size / (2 * seconds) and not hardware.is_gpu
        else rate(1, seconds)
    )
