"""A trained model as one file of tensors and plain values. Opening it runs none of its code."""

from dataclasses import asdict
from pathlib import Path

import torch

from speechmill.errors import SpeechmillError
from speechmill.networks import NETWORKS
from speechmill.settings import Frontend, restore
from speechmill.training.task import Model
from speechmill.training.tensors import load_tensors, save_tensors

FORMAT = 1


def save_model(path: Path, network: str, model: Model) -> None:
    content = {
        "format": FORMAT,
        "network": network,
        "arguments": model.network.arguments,
        "weights": {name: tensor.cpu() for name, tensor in model.network.state_dict().items()},
        "frontend": asdict(model.frontend),
        "labels": model.labels,
        "temperature": model.temperature,
    }
    save_tensors(path, content)


def load_model(path: Path) -> Model:
    """The model, on the CPU and ready to predict."""
    try:
        content = load_tensors(path)
        if content.get("format", FORMAT) != FORMAT:
            raise SpeechmillError(f"{path} has format {content['format']}; upgrade speechmill")
        module = NETWORKS[content["network"]].module_class(content["arguments"])
        with torch.device("meta"):  # spares initialising weights that are about to be replaced
            network = module(**content["arguments"])
        network.load_state_dict(content["weights"], assign=True)
        frontend = restore(Frontend, content["frontend"])
        return Model(network.eval(), frontend, content["labels"], content["temperature"])
    except (FileNotFoundError, IsADirectoryError, PermissionError) as error:
        raise SpeechmillError(f"{path}: {error.strerror}") from None
    except SpeechmillError:
        raise
    except Exception:  # a damaged or foreign file shows as almost any error
        raise SpeechmillError(f"{path} is not a whole speechmill model") from None
