"""Trains an enhancement model. Under torchrun, the processes share each batch."""

from pathlib import Path
from typing import Any

from speechmill.workflow.script import Output, Store, run

from speechmill.config.models import enhancing_network
from speechmill.config.settings import ComputeSettings, Frontend, Mixing, restore
from speechmill.corpus.clips import Segment
from speechmill.networks.fitting import fit
from speechmill.runtime.files import read_rows
from speechmill.training.data import PairData
from speechmill.training.sound_bank import SoundBank


def main(
    segments: Path,
    stores: list[Store],
    noises: list[Path],
    noise_stores: list[Store],
    start: list[Path],
    name: str,
    network: dict[str, Any],
    frontend: Frontend,
    split: dict[str, Any],
    checkpoints: Path,
    model: Output,
    history: Output,
    provenance: Output,
    compute: ComputeSettings = ComputeSettings(),
    threads: int = 1,
) -> None:
    """Train on the `segments`, and save the `model`, its `history` and its `provenance`.

    `noises` list what the `noise_stores` hold. `start` has the model to start from, if any.
    """
    data = PairData(
        read_rows(segments, Segment),
        stores,
        frontend,
        start=start[0] if start else None,
        sounds=SoundBank(noises, noise_stores) if network["remix"] else None,
        mixing=restore(Mixing, split["mixing"]),
    )
    trained = fit(enhancing_network(network), data, name, checkpoints, split, compute, threads)
    if trained:  # only the first process gets a result
        trained.save(model, history, provenance)


if __name__ == "__main__":
    run(main)
