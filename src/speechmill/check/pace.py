"""Measures how many examples a second a task trains at."""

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

# The ways to train that can be timed:
# - ours: the training loop's step and loader
# - resident: that step, on one batch that is already on the device
# - stock: float32 PyTorch as a tutorial would write it, with the same loader
Way = Literal["ours", "resident", "stock"]


def pace(task: Task, way: Way, hardware: Hardware, threads: int, seconds: float) -> float:
    """Train for about so many `seconds`, and return the examples a second.

    On a CPU, a first step that takes more than twice as long is not repeated.
    """
    workers = loader_workers(hardware, threads)
    stream = batched(draws(task.classes, seed=0), task.batch_size)
    batches = load(task.example, stream, hardware, workers=workers)
    step = stock_step(task, hardware.device) if way == "stock" else TrainStep(task, hardware)
    if way == "resident":
        batches = repeat(next(batches))

    def rate(min_steps: int, min_seconds: float) -> float:
        """Train for at least so many steps and seconds, and return the examples a second."""
        done = 0
        started = time.perf_counter()
        while done < min_steps or time.perf_counter() - started < min_seconds:
            done += 1
            measures = step(next(batches), done)
        if not math.isfinite(measures["loss"]):  # this waits for the device
            raise SpeechmillError("the loss is not finite")
        return done * task.batch_size / (time.perf_counter() - started)

    warm_up_rate = rate(1 + 2 * workers, 0)  # these steps also empty the loader's queue
    is_slow = warm_up_rate < task.batch_size / (2 * seconds)
    if is_slow and not hardware.is_gpu:
        return warm_up_rate
    return rate(1, seconds)
