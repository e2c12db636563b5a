"""Trains a language model. Under torchrun, the processes share each batch."""

from pathlib import Path
from typing import Any

from speechmill.workflow.script import Output, Store, run

from speechmill.corpus.clips import Clip
from speechmill.files import read_lines, read_rows
from speechmill.networks import language_network
from speechmill.networks.fitting import fit
from speechmill.settings import ComputeSettings, Frontend
from speechmill.training.data import LanguageData


def main(
    clips: Path,
    labels: Path,
    stores: list[Store],
    start: list[Path],
    name: str,
    network: dict[str, Any],
    frontend: Frontend,
    checkpoints: Path,
    model: Output,
    history: Output,
    compute: ComputeSettings = ComputeSettings(),
    threads: int = 1,
) -> None:
    """`start` has the model or the encoder to start from, if there is one."""
    data = LanguageData(
        read_rows(clips, Clip), read_lines(labels), stores, frontend, next(iter(start), None)
    )
    fit(language_network(network), data, name, checkpoints, model, history, compute, threads)


if __name__ == "__main__":
    run(main)
