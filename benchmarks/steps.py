"""Prints the examples a second that one network trains at, in a process of its own."""

import sys
from dataclasses import replace
from pathlib import Path

import torch

from speechmill.check.pace import Way, pace
from speechmill.config.loading import load_config
from speechmill.corpus.clips import Clip, Segment
from speechmill.networks.recipes import recipe_for
from speechmill.runtime.files import read_lines, read_rows
from speechmill.runtime.machine import tune_memory
from speechmill.training.data import LanguageData, PairData
from speechmill.training.hardware import choose_hardware

SECONDS = 4
LONG_RUN = 100_000


def rate(name: str, way: Way, output: str, mode: str, cores: int, views: int) -> float:
    modern = {"network": "cnn", "preset": "modern"}
    config = load_config({"augment": {"mode": mode, "copies": views}, "models": {"modern": modern}})
    hardware = choose_hardware(config.compute)
    root, frontend = Path(output), config.frontend(name)
    if name == "phasen":
        size = 4 if hardware.is_gpu else 1
        segments = read_rows(root / "enhancement/segments.csv", Segment)
        data = PairData(segments, sorted(root.glob("lmdb/pairs/*")), frontend)
        task = recipe_for(replace(config.enhancement.model, batch_size=size, steps=LONG_RUN), data)
    else:
        clips, labels = read_rows(root / "clips.csv", Clip), read_lines(root / "splits/labels.txt")
        data = LanguageData(clips, labels, sorted(root.glob(f"lmdb/{frontend.store}/*")), frontend)
        task = recipe_for(replace(config.models[name], steps=LONG_RUN), data)
    torch.set_num_threads(cores)
    if way != "stock":
        tune_memory()
    return pace(task, way, hardware, cores, SECONDS)


if __name__ == "__main__":
    print(rate(*sys.argv[1:5], *map(int, sys.argv[5:])))
