"""Prints the examples a second that one network trains at, in a process of its own.

`ours` is the training loop's step and loader. `resident` is that step on one batch that is already
on the device. `stock` is float32 PyTorch as a tutorial would write it, with the same loader.
"""

import sys
import time
from dataclasses import replace
from itertools import repeat
from pathlib import Path

import torch

from benchmarks.stock import stock_step
from speechmill.config import load_config
from speechmill.corpus.clips import Clip, Segment
from speechmill.files import read_lines, read_rows
from speechmill.machine import tune_memory
from speechmill.training.batches import draws, in_batches, load, loader_workers
from speechmill.training.data import LanguageData, PairData
from speechmill.training.hardware import choose_hardware
from speechmill.training.step import TrainStep

SECONDS = 4
LONG_RUN = 100_000


def rate(name: str, way: str, output: str, mode: str, cores: int, views: int) -> float:
    modern = {"network": "cnn", "preset": "modern"}
    config = load_config({"augment": {"mode": mode, "copies": views}, "models": {"modern": modern}})
    hardware = choose_hardware(config.compute)
    root, frontend = Path(output), config.frontend(name)
    if name == "phasen":
        size = 4 if hardware.is_gpu else 1
        segments = read_rows(root / "enhancement/segments.csv", Segment)
        data = PairData(segments, sorted(root.glob("lmdb/pairs/*")), frontend)
        task = replace(config.enhancement.model, batch_size=size, steps=LONG_RUN).recipe(data)
    else:
        clips, labels = read_rows(root / "clips.csv", Clip), read_lines(root / "splits/labels.txt")
        data = LanguageData(clips, labels, sorted(root.glob(f"lmdb/{frontend.store}/*")), frontend)
        task = replace(config.models[name], steps=LONG_RUN).recipe(data)
    torch.set_num_threads(cores)
    stream = in_batches(draws(task.classes, seed=0), task.batch_size)
    batches = load(task.example, stream, hardware, workers=loader_workers(hardware, cores))
    if way == "stock":
        step = stock_step(task, hardware.device)
    else:
        tune_memory()
        step = TrainStep(task, hardware)
    if way == "resident":
        batches = repeat(next(batches))

    # A GPU warms up for long enough to empty the loader's queue, too.
    for number in range(60 if hardware.is_gpu else 1):
        measures = step(next(batches), number)
    float(measures["loss"])
    steps, started = 0, time.perf_counter()
    while time.perf_counter() - started < SECONDS:
        measures = step(next(batches), steps := steps + 1)
    float(measures["loss"])  # waits for the device
    return steps * task.batch_size / (time.perf_counter() - started)


if __name__ == "__main__":
    print(rate(*sys.argv[1:5], *map(int, sys.argv[5:])))
