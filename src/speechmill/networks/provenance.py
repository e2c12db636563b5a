"""What made a model. It travels in the model's file, and the report shows it."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from speechmill.config.models.base import Network
from speechmill.runtime.machine import versions
from speechmill.training.data import LanguageData, PairData
from speechmill.training.task import Model, Task

LIBRARIES = ("torch", "numpy", "av")


def provenance_of(
    model: Model,
    network: Network,
    task: Task,
    data: LanguageData | PairData,
    run: Mapping[str, Any],
) -> dict[str, Any]:
    """Describe a training, with its `auto` settings resolved. `run` has those of the split."""
    resolved = vars(network) | {"steps": task.steps, "learning_rate": task.learning_rate}
    encoder = network.pretrained
    if network.start_file:  # a model is passed on, and should not tell of its maker's folders
        start = "/".join(Path(network.start_file).parts[-2:])
        resolved["start_from"] = start
        encoder = start if encoder else None
    facts = {
        "versions": versions(LIBRARIES) | {"recipe": str(network.version)},
        "settings": {"model": resolved, "frontend": model.frontend, **run},
        "encoder": model.origin or encoder,
        "split": data.hashes(),
    }
    # The trip through JSON turns dataclasses into the plain values that a model's file may hold.
    plain: dict[str, Any] = json.loads(json.dumps(facts, default=vars))
    return plain
