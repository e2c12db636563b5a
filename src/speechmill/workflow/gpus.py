"""The GPUs that a job asks for, and those of this machine that it gets."""

import re
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any

from speechmill.config.settings import ComputeSettings

DEVICES = "cuda_devices"  # the resource that holds a local job's CUDA_VISIBLE_DEVICES


def gpu_count(resources: Mapping[str, Any]) -> int:
    """Return how many GPUs a job asks for, by `gpu: 2`, `gres: gpu:a100:2` or `gres: gpu`."""
    if count := resources.get("gpu"):
        return int(count)
    # The count is the last field that is a whole number. Without one, it is 1.
    gres = re.search(r"\bgpu\b(?:.*:(\d+)\b(?![\w.]))?", str(resources.get("gres")))
    if not gres:
        return 0
    return int(gres[1] or 1)


def least_used(devices: Sequence[str], in_use: Iterable[str], count: int) -> list[str]:
    """Return the `count` devices that run fewest jobs. `in_use` has a device once for each job."""
    jobs_on = Counter(in_use)
    return sorted(devices, key=lambda device: jobs_on[device])[:count]


def job_compute(compute: ComputeSettings, resources: Mapping[str, Any]) -> ComputeSettings:
    """Return a job's compute settings. One given a GPU must use it, not fall back on the CPU."""
    given = gpu_count(resources) or resources.get(DEVICES)
    return replace(compute, device="cuda") if given and compute.device == "auto" else compute
