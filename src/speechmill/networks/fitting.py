"""Trains any network, from its settings and data to its model file and history."""

from collections.abc import Mapping
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import torch

from speechmill.config.models.base import Network
from speechmill.config.settings import ComputeSettings
from speechmill.networks.file import save_model
from speechmill.networks.open_set import fit_open_set
from speechmill.networks.provenance import provenance_of
from speechmill.networks.recipes import recipe_for
from speechmill.runtime.files import write_csv, write_json
from speechmill.runtime.seeds import stable_hash
from speechmill.training.checkpoint_folder import checkpoint_path, prune
from speechmill.training.data import LanguageData, PairData
from speechmill.training.distributed import process_group
from speechmill.training.language import LanguageTask
from speechmill.training.loop import Trainer
from speechmill.training.task import Model, Scores


class Trained(NamedTuple):
    """The result of a training: the model, its best scores, and the scores on the way."""

    network: str  # the name of its package
    model: Model
    best: Scores  # on validation, of the weights that were kept
    history: list[Scores]

    def save(self, model: Path, history: Path, provenance: Path) -> None:
        """Write the model's file, the history as CSV, and the provenance as JSON."""
        save_model(model, self.network, self.model)
        write_json(provenance, self.model.provenance)
        header = list(self.history[-1])  # the last step is always validated, so it has every column
        write_csv(history, header, (_cells(row, header) for row in self.history))


def fit(
    network: Network,
    data: LanguageData | PairData,
    name: str,
    checkpoints: Path,
    run: Mapping[str, Any],
    compute: ComputeSettings,
    threads: int,
) -> Trained | None:
    """Train, resuming from a checkpoint of the same settings and data, and keep the best weights.

    `run` has the settings of the split, to be recorded. Only the first process gets a result.
    """
    seed = network.seed or 0
    with process_group(compute, threads) as process:
        torch.manual_seed(stable_hash(seed, "weights"))
        task = recipe_for(network, data)
        checkpoint = checkpoint_path(checkpoints, network.checkpoint_key(data))
        trainer = Trainer(task, process, checkpoint, compute.checkpoint_minutes, name, seed)
        progress = trainer.run(checkpoints.with_name("tensorboard"))
    if process.rank != 0:
        return None
    prune(checkpoints)
    # Placed even if nothing was trained, so that the file has the same bytes either way.
    process.hardware.place(task.network).load_state_dict(progress.best_weights)
    best = progress.best | trainer.validating(task.finish)
    model = task.model(best)
    if isinstance(task, LanguageTask):
        model.open_set = trainer.validating(partial(fit_open_set, model, task))
    model.provenance = provenance_of(model, network, task, data, run)
    return Trained(network.name, model, best, progress.history)


def _cells(row: Scores, header: list[str]) -> list[str]:
    """Format a row of the history. A step that was not validated leaves those cells empty."""
    return [f"{row[name]:.7g}" if name in row else "" for name in header]
