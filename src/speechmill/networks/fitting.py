"""Trains any network, from its settings and data to its model file and history."""

from pathlib import Path

import torch

from speechmill.files import write_csv
from speechmill.networks.base import Network
from speechmill.networks.file import save_model
from speechmill.networks.open_set import fit_open_set
from speechmill.seeds import stable_hash
from speechmill.settings import ComputeSettings
from speechmill.training.checkpoint_folder import checkpoint_path, prune
from speechmill.training.data import LanguageData, PairData
from speechmill.training.distributed import process_group
from speechmill.training.language import LanguageTask
from speechmill.training.loop import Trainer


def fit(
    network: Network,
    data: LanguageData | PairData,
    name: str,
    checkpoints: Path,
    model: Path,
    history: Path,
    compute: ComputeSettings,
    threads: int,
) -> None:
    """Resumes from a checkpoint of the same settings and data, and keeps the best weights."""
    seed = network.seed or 0
    with process_group(compute, threads) as process:
        torch.manual_seed(stable_hash(seed, "weights"))
        task = network.recipe(data)
        checkpoint = checkpoint_path(checkpoints, network.checkpoint_key(data))
        trainer = Trainer(task, process, checkpoint, compute.checkpoint_minutes, name, seed)
        progress = trainer.run(checkpoints.with_name("tensorboard"))
    if process.rank == 0:
        prune(checkpoints)
        # Placed even if nothing was trained, so that the file has the same bytes either way.
        process.hardware.place(task.network).load_state_dict(progress.best_weights)
        trained = task.model(progress.best)
        if isinstance(task, LanguageTask) and isinstance(data, LanguageData):
            logs = trainer.validating(task.val_logs)
            trained.open_set = fit_open_set(trained, data, logs)
        save_model(model, network.name, trained)
        header = list(progress.history[-1])
        rows = ([f"{row[k]:.7g}" if k in row else "" for k in header] for row in progress.history)
        write_csv(history, header, rows)
