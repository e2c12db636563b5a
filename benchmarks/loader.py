"""Prints the examples a second that one core mixes afresh, from an enhancement run's outputs.

Run it as `python -m benchmarks.loader OUTPUT`.
"""

import sys
import time
from pathlib import Path

from speechmill.config.loading import load_config
from speechmill.config.settings import Mixing
from speechmill.corpus.clips import Segment
from speechmill.networks.recipes import recipe_for
from speechmill.runtime.files import read_rows
from speechmill.training.data import PairData
from speechmill.training.sound_bank import SoundBank

EXAMPLES = 5000


def rate(output: Path) -> float:
    """Return the rate at which the examples of the `light` preset are made."""
    config = load_config({"enhancement": {"model": {"preset": "light"}}})
    noises = sorted(output.glob(".state/decoded/noises/*.csv"))
    data = PairData(
        read_rows(output / "enhancement/segments.csv", Segment),
        sorted(output.glob("lmdb/pairs/*")),
        config.frontend("phasen"),
        sounds=SoundBank(noises, sorted(output.glob("lmdb/noises/*"))),
        mixing=Mixing(snrs=(0, 5, 10, 15)),
    )
    task = recipe_for(config.enhancement.model, data)
    started = time.perf_counter()
    for seed in range(EXAMPLES):
        task.example(seed % len(data.train), seed)
    return EXAMPLES / (time.perf_counter() - started)


if __name__ == "__main__":
    print(f"{rate(Path(sys.argv[1])):.0f} examples a second")
