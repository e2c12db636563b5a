"""Trains PHASEN. Under torchrun, the processes share each batch."""

from pathlib import Path

from speechmill.workflow.script import Output, Store, run

from speechmill.corpus.clips import Segment
from speechmill.files import read_rows
from speechmill.networks.fitting import fit
from speechmill.networks.phasen import PhasenSettings
from speechmill.settings import ComputeSettings, Frontend
from speechmill.training.data import PairData


def main(
    segments: Path,
    stores: list[Store],
    network: PhasenSettings,
    frontend: Frontend,
    checkpoints: Path,
    model: Output,
    history: Output,
    compute: ComputeSettings = ComputeSettings(),
    threads: int = 1,
) -> None:
    data = PairData(read_rows(segments, Segment), stores, frontend)
    fit(network, data, network.name, checkpoints, model, history, compute, threads)


if __name__ == "__main__":
    run(main)
