"""`speechmill check`: tells whether this machine trains each network rightly, and how fast."""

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
SECONDS = 0.7  # for which each way of training a network is timed
BENCHMARK_SECONDS = 3  # the same, with --benchmark
NAME_WIDTH = 18  # characters
CELL_WIDTH = 11


def main(options: Namespace) -> int:
    """Print the libraries' versions and a table of the networks. Fail if one trains wrongly."""
    found = versions(LIBRARIES) | {"FFmpeg": av.ffmpeg_version_info}
    print(", ".join(f"{library} {version}" for library, version in found.items()))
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
    """Print a row for each network, and return the names of those that failed."""
    import torch

    from speechmill.check.agreement import agreements
    from speechmill.check.pace import Way, pace
    from speechmill.check.tasks import made_up_tasks
    from speechmill.training.hardware import choose_hardware
    from speechmill.training.task import Task

    hardware = choose_hardware(compute)
    threads = min(usable_cores(), MOST_THREADS)
    torch.set_num_threads(threads)
    print(f"Training on {hardware}, with {threads} cores. Errors are beside float32 on the CPU.")
    ways: list[Way] = ["ours", "stock", "resident"] if benchmark else ["ours"]
    columns = ["output", "gradient"]
    if hardware.bfloat16:
        columns += ["bf16 out", "bf16 size"]
    columns.append("examples/s")
    if benchmark:
        columns += ["x stock", "x resident"]
    _print_row("network".ljust(NAME_WIDTH), columns)
    seconds = BENCHMARK_SECONDS if benchmark else SECONDS

    def rate(task: Task, way: Way) -> float:
        if not hardware.is_gpu:  # a whole batch could take a CPU most of the minute
            task.batch_size = min(task.batch_size, task.cpu_micro_batch)
        return pace(task, way, hardware, threads, seconds)

    unfit = []
    with TemporaryDirectory() as folder:
        for name, make_task in made_up_tasks(Path(folder)).items():
            print(name.ljust(NAME_WIDTH), end="", flush=True)
            torch.manual_seed(0)
            brief_task = make_task(True)  # short examples do for the errors, but not for the speed
            results = agreements(brief_task, hardware)
            our_rate, *other_rates = (rate(make_task(False), way) for way in ways)
            cells = []
            for result in results:
                cells += [f"{result.output_error:.1%}", f"{result.gradient_error:.1%}"]
            cells.append(f"{our_rate:.0f}" if our_rate >= 10 else f"{our_rate:.2g}")
            cells += [f"{our_rate / other_rate:.2f}" for other_rate in other_rates]
            wrong_layers = [result.layer for result in results if not result.is_close]
            if wrong_layers:
                cells.append(f"  WRONG, most of all in {wrong_layers[0]}")
                unfit.append(name)
            _print_row("", cells)
    return unfit


def _print_row(start: str, cells: list[str]) -> None:
    print(start + "".join(cell.rjust(CELL_WIDTH) for cell in cells))
