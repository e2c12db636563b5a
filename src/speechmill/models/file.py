"""A trained model as one file of tensors and plain values. Opening it runs none of its code."""

import io
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

import torch
from torch import nn

from speechmill.errors import SpeechmillError
from speechmill.models.cnn import Cnn
from speechmill.models.phasen import Phasen
from speechmill.models.tdnn import Tdnn
from speechmill.models.whisper import Whisper
from speechmill.settings import Frontend, restore

FORMAT = 1
NETWORKS: dict[str, type[nn.Module]] = {
    "cnn": Cnn,
    "tdnn": Tdnn,
    "whisper": Whisper,
    "phasen": Phasen,
}


@dataclass
class Model:
    network: nn.Module  # keeps its constructor's keywords in `arguments`
    frontend: Frontend
    labels: list[str] = field(default_factory=list)
    temperature: float = 1.0


def save_model(path: Path, model: Model) -> None:
    content = {
        "format": FORMAT,
        "network": next(name for name, kind in NETWORKS.items() if type(model.network) is kind),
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
        content = torch.load(path, map_location="cpu", weights_only=True)
        if content.get("format", FORMAT) != FORMAT:
            raise SpeechmillError(f"{path} has format {content['format']}; upgrade speechmill")
        with torch.device("meta"):  # spares initialising weights that are about to be replaced
            network = NETWORKS[content["network"]](**content["arguments"])
        network.load_state_dict(content["weights"], assign=True)
        frontend = restore(Frontend, content["frontend"])
        return Model(network.eval(), frontend, content["labels"], content["temperature"])
    except (FileNotFoundError, IsADirectoryError, PermissionError) as error:
        raise SpeechmillError(f"{path}: {error.strerror}") from None
    except SpeechmillError:
        raise
    except Exception:  # a damaged or foreign file shows as almost any error
        raise SpeechmillError(f"{path} is not a whole speechmill model") from None


def save_tensors(path: Path, content: dict[str, Any]) -> None:
    """Through memory, because torch reports a full disk as a bug in its archive writer."""
    torch.save(content, buffer := io.BytesIO())
    path.write_bytes(buffer.getbuffer())
