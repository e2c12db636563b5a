"""Trains PHASEN. Under torchrun, the processes share each batch."""

from pathlib import Path
from typing import Any

from speechmill.workflow.script import Output, Store, run

from speechmill.config.models.phasen import PhasenSettings
from speechmill.config.settings import ComputeSettings, Frontend
from speechmill.corpus.clips import Segment
from speechmill.networks.fitting import fit
from speechmill.runtime.files import read_rows
from speechmill.training.data import PairData


def main(
    segments: Path,
    stores: list[Store],
    start: list[Path],
    network: PhasenSettings,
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

    `start` has the model to start from, if there is one.
    """
    data = PairData(read_rows(segments, Segment), stores, frontend, start[0] if start else None)
    trained = fit(network, data, network.name, checkpoints, split, compute, threads)
    if trained:  # only the first process gets a result
        trained.save(model, history, provenance)


if __name__ == "__main__":
    run(main)
