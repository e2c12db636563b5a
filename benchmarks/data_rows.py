"""The rows about preparing, exporting and loading data."""

import os
import sys
import time
from functools import partial
from importlib.util import find_spec

from benchmarks.harness import Bench, Rate, Row, timed


def _prepare(bench: Bench, mode: str, copies: int) -> float:
    bench.clear("out")
    augment = {"mode": mode, "copies": copies}
    return bench.clips / bench.workflow("prepare", "out", bench.clips, augment=augment)


def _script(bench: Bench, name: str, views: int, clips: int) -> Rate:
    return lambda: clips / bench.rival(name, bench.corpus(clips), bench.cores, views)


def stored(bench: Bench) -> Row:
    # `tuned` takes a second to start, so it needs more clips than `recipe` for a fair rate.
    rivals = {
        "recipe": _script(bench, "recipe", bench.views, bench.rival_clips),
        "tuned": _script(bench, "tuned", bench.views, min(bench.clips, 4 * bench.rival_clips)),
    }
    ours = partial(_prepare, bench, "stored", bench.views)
    return Row("clips/s", ours, rivals, partial(bench.peak_memory, "out"))


def online(bench: Bench) -> Row:
    rivals = {"recipe": _script(bench, "recipe", 20, bench.rival_clips)}
    ours = partial(_prepare, bench, "online", 20)
    return Row("clips/s", ours, rivals, partial(bench.peak_memory, "out"))


def plain(bench: Bench) -> Row:
    if not find_spec("lhotse"):
        print("plain         not measured: pip install lhotse")
        return Row("clips/s", float, {})
    rivals = {"lhotse": _script(bench, "lhotse", 0, bench.clips)}
    return Row("clips/s", partial(_prepare, bench, "stored", 0), rivals)


def idle(bench: Bench) -> Row:
    """A run with nothing to do, beside Snakemake with a rule that has nothing to do either."""
    _prepare(bench, "stored", bench.views)
    (bench.work / "Empty").write_text("rule all:\n    input: []\n")

    def ours() -> float:
        return 1 / bench.workflow("prepare", "out", bench.clips, augment={"copies": bench.views})

    def theirs() -> float:
        command = [sys.executable, "-m", "snakemake", "-s", "Empty", "-j", bench.cores]
        return 1 / timed(command, bench.work)

    return Row("runs/s", ours, {"snakemake": theirs})


def export(bench: Bench) -> Row:
    _prepare(bench, "stored", bench.views)
    output = bench.work / "out"

    def images() -> int:
        return sum(len(path.read_bytes().splitlines()) for path in output.glob("export/*.txt"))

    def ours() -> float:
        bench.clear("out/export")
        seconds = bench.workflow("export", "out", bench.clips, augment={"copies": bench.views})
        return images() / seconds

    def disk() -> float:
        size = sum(path.stat().st_size for path in output.glob("export/*/data.mdb"))
        block, started = os.urandom(1 << 22), time.perf_counter()
        with (bench.work / "disk").open("wb") as file:
            file.writelines(block for _ in range(size >> 22))
            os.fsync(file.fileno())
        seconds = time.perf_counter() - started
        (bench.work / "disk").unlink()
        return images() / seconds

    rivals = {"pillow+lmdb": lambda: images() / bench.rival("export", output), "the disk": disk}
    return Row("images/s", ours, rivals, partial(bench.peak_memory, "out"))


def loading(bench: Bench) -> Row:
    from torch.utils.data import DataLoader, Dataset, RandomSampler

    from benchmarks.png_folder import PngFolder
    from speechmill.training.datasets import SpectrogramDataset

    _prepare(bench, "stored", bench.views)
    os.sync()

    def rate(dataset: Dataset) -> float:
        sampler = RandomSampler(dataset, num_samples=8000)
        loader = DataLoader(
            dataset, 32, sampler=sampler, num_workers=bench.cores, multiprocessing_context="fork"
        )
        started = time.perf_counter()
        return sum(len(labels) for _, labels in loader) / (time.perf_counter() - started)

    ours = SpectrogramDataset(bench.work / "out", "train", "augmented")
    theirs = PngFolder(bench.work / "out", "augmented", bench.views)
    return Row("images/s", partial(rate, ours), {"pillow": partial(rate, theirs)})


ROWS = {row.__name__: row for row in (stored, online, plain, idle, export, loading)}
