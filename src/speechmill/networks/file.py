"""A trained model as one file of tensors and plain values. Opening it runs none of its code."""

from collections.abc import Callable
from dataclasses import asdict
from pathlib import Path
from typing import Any

import torch
from torch import nn

from speechmill.config.models import NETWORKS
from speechmill.config.models.own_code import import_class
from speechmill.config.models.saved import FORMAT, checked, explained
from speechmill.config.settings import Frontend, restore
from speechmill.networks.own.module import Own, OwnEnhancer
from speechmill.runtime.errors import SpeechmillError
from speechmill.training.task import Model
from speechmill.training.tensors import load_tensors, save_tensors

# A user's network: the class itself, its name as "module:Class", or None for a built-in network.
OwnClass = Callable[..., nn.Module] | str | None


def save_model(path: Path, network: str, model: Model) -> None:
    """Write a model's file. `network` is the name of the network's package, such as "tdnn"."""
    content = {
        "format": FORMAT,
        "network": network,
        "arguments": model.network.arguments,
        "weights": {name: tensor.cpu() for name, tensor in model.network.state_dict().items()},
        "frontend": asdict(model.frontend),
        "labels": model.labels,
        "temperature": model.temperature,
        "open_set": model.open_set,
        "origin": model.origin,
        "provenance": model.provenance,
    }
    save_tensors(path, content)


def load_model(path: Path, own: OwnClass = None) -> Model:
    """Return the model in a file, on the CPU and ready to predict.

    A model that was trained with a user's network needs that network's class as `own`.
    """
    with explained(path):
        content = checked(path, load_tensors(path))
        if content["network"] == "own":
            network = _users_network(path, content, own)
        else:
            network = _built_in_network(content)
        return Model(
            network.eval(),
            restore(Frontend, content["frontend"]),
            content["labels"],
            content["temperature"],
            content.get("open_set", {}),
            content.get("origin", ""),
            content.get("provenance", {}),
        )


def _built_in_network(content: dict[str, Any]) -> nn.Module:
    module = NETWORKS[content["network"]].module_class(content["arguments"])
    with torch.device("meta"):  # spares initialising weights that are about to be replaced
        network = module(**content["arguments"])
    network.load_state_dict(content["weights"], assign=True)
    return network


def _users_network(path: Path, content: dict[str, Any], own: OwnClass) -> nn.Module:
    """Build a user's network from the class that the caller named, with the file's weights."""
    if not own:
        raise SpeechmillError(
            f"{path} was trained with the class {content['arguments']['source']!r}, and a model "
            "file never has code imported; if you trust that class, name it with --network, or "
            "with network= in Python"
        )
    try:
        build = import_class(own) if isinstance(own, str) else own
        wrapper = Own if content["labels"] else OwnEnhancer
        network = wrapper(build, **content["arguments"])
        network.load_state_dict(content["weights"])
    except SpeechmillError:
        raise
    except Exception as error:  # whatever the user's code raises
        cause = " ".join(f"{type(error).__name__}: {error}".split())[:300]
        raise SpeechmillError(f"{path} does not fit {own} ({cause})") from None
    return network
