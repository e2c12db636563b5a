"""The GPUs that a job asks for, and those of this machine that it gets."""

import re
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any

from speechmill.config.settings import ComputeSettings

DEVICES = "cuda_devices"  # the resource that holds a local job's CUDA_VISIBLE_DEVICES


def gpu_count(resources: Mapping[str, Any]) -> int:
    """From `gpu: 2`, `gres: gpu:a100:2` or `gres: gpu`."""
    gres = re.search(r"\bgpu\b(?:.*:(\d+)\b(?![\w.]))?", str(resources.get("gres")))
    return int(resources.get("gpu") or (gres[1] or 1 if gres else 0))


def least_used(devices: Sequence[str], in_use: Iterable[str], count: int) -> list[str]:
    """`in_use` has a device once for each job that runs on it."""
    return sorted(devices, key=Counter(in_use).__getitem__)[:count]


def job_compute(compute: ComputeSettings, resources: Mapping[str, Any]) -> ComputeSettings:
    """A job that was given a GPU must use it, and not fall back on the CPU."""
    given = gpu_count(resources) or resources.get(DEVICES)
    return replace(compute, device="cuda") if given and compute.device == "auto" else compute
