"""`speechmill check`."""

from argparse import Namespace
from dataclasses import replace
from importlib.util import find_spec
from pathlib import Path
from tempfile import TemporaryDirectory

import av

from speechmill.config.settings import ComputeSettings
from speechmill.runtime.errors import SpeechmillError
from speechmill.runtime.machine import MOST_THREADS, gpu_cards, usable_cores, versions

LIBRARIES = ("snakemake", "av", "lmdb", "numpy", "numba", "torch")
SECONDS, BENCHMARK_SECONDS = 0.7, 3
NAME, CELL = 18, 11  # characters


def main(options: Namespace) -> int:
    found = versions(LIBRARIES) | {"FFmpeg": av.ffmpeg_version_info}
    print(", ".join(map(" ".join, found.items())))
    if not find_spec("torch"):
        print("Without torch, this machine only prepares data. Install the `train` extra to train.")
        return 0
    compute = ComputeSettings(options.device, options.precision)
    if options.device == "auto" and gpu_cards():
        compute = replace(compute, device="cuda")
    if unfit := _check_networks(compute, options.benchmark):
        raise SpeechmillError(
            f"{'; '.join(unfit)} would not train rightly here; see whether `--precision float32` "
            "cures that, and if so set compute.precision"
        )
    print("This machine is fit to train.")
    return 0


def _check_networks(compute: ComputeSettings, benchmark: bool) -> list[str]:
    """Prints a row for each network, and returns the names of those that failed."""
    import torch

    from speechmill.check.agreement import agreements
    from speechmill.check.pace import Way, pace
    from speechmill.check.tasks import made_up_tasks
    from speechmill.training.hardware import choose_hardware
    from speechmill.training.task import Task

    hardware, threads = choose_hardware(compute), min(usable_cores(), MOST_THREADS)
    torch.set_num_threads(threads)
    print(f"Training on {hardware}, with {threads} cores. Errors are beside float32 on the CPU.")
    ways: list[Way] = ["ours", "stock", "resident"] if benchmark else ["ours"]
    columns = ["output", "gradient", *["bf16 out", "bf16 size"] * hardware.bfloat16, "examples/s"]
    _print_row("network".ljust(NAME), columns + ["x stock", "x resident"] * benchmark)
    unfit, seconds = [], BENCHMARK_SECONDS if benchmark else SECONDS

    def rate(task: Task, way: Way) -> float:
        if not hardware.is_gpu:  # a whole batch could take a CPU most of the minute
            task.batch_size = min(task.batch_size, task.cpu_micro_batch)
        return pace(task, way, hardware, threads, seconds)

    with TemporaryDirectory() as folder:
        for name, make in made_up_tasks(Path(folder)).items():
            print(name.ljust(NAME), end="", flush=True)
            torch.manual_seed(0)
            found = agreements(make(True), hardware)
            ours, *others = (rate(make(False), way) for way in ways)
            cells = [f"{e:.1%}" for own in found for e in (own.output_error, own.gradient_error)]
            cells.append(f"{ours:.0f}" if ours >= 10 else f"{ours:.2g}")
            cells += [f"{ours / other:.2f}" for other in others]
            wrong = [f"  WRONG, most of all in {own.layer}" for own in found if not own.is_close]
            _print_row("", cells + wrong[:1])
            unfit += [name] * bool(wrong)
    return unfit


def _print_row(start: str, cells: list[str]) -> None:
    print(start + "".join(cell.rjust(CELL) for cell in cells))
