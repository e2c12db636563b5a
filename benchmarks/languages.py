"""How soon a model that is trained from scratch is accurate.

The corpus is laid out as `from_scratch.yaml` says.
"""

import argparse
from functools import partial
from itertools import count
from pathlib import Path
from tempfile import TemporaryDirectory

import yaml

from benchmarks.harness import REPOSITORY, Bench, Row, compare
from speechmill.runtime.files import read_json
from speechmill.runtime.machine import usable_cores

SETTINGS = yaml.safe_load((REPOSITORY / "benchmarks/from_scratch.yaml").read_text())


def soon(bench: Bench) -> Row:
    """From the MP3s to a scored model, with another seed in each round."""
    steps, seeds = dict(zip(("main", "tdnn"), options.steps, strict=True)), {}
    accuracies: dict[str, list[float]] = {name: [] for name in steps}

    def rate(name: str) -> float:
        bench.clear("out")
        model = {"steps": steps[name], "seed": next(seeds.setdefault(name, count()))}
        seconds = bench.workflow(
            "train", "out", 0, **SETTINGS | {"train": [name], "models": {name: model}}
        )
        metrics = read_json(bench.work / f"out/models/{name}/metrics.json")
        accuracies[name].append(round(metrics["test"]["accuracy"], 3))
        return 3600 / seconds

    return Row("runs/h", partial(rate, "main"), {"tdnn": partial(rate, "tdnn")}, accuracies.__str__)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(prog="python -m benchmarks.languages", description=__doc__)
    parser.add_argument("corpus", type=Path)
    parser.add_argument("--steps", type=int, nargs=2, default=[1500, 1300], help="of main and tdnn")
    parser.add_argument("--repeats", type=int, default=3)
    options = parser.parse_args()
    with TemporaryDirectory() as folder:
        Path(folder, "languages").symlink_to(options.corpus.absolute())
        compare("soon", soon(Bench(Path(folder), [], 0, 0, 0, usable_cores())), options.repeats)
