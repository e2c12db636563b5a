"""Works out and checks what each model starts from: another model of the run, or a file."""

import os
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

from speechmill.config.models.base import Network
from speechmill.config.models.saved import read_saved
from speechmill.runtime.errors import SpeechmillError


def from_file[Settings: Network](
    model: Settings, defaults: Network, title: str, output: str
) -> Settings:
    """Return the settings of a model whose `start_from` is a file, with that file's layers.

    Settings that still have their `defaults` are taken from the file. `title` names the section.
    """
    path = Path(os.path.abspath(os.path.expanduser(str(model.start_from))))
    if not path.is_file():
        raise SpeechmillError(
            f"{title}.start_from: {model.start_from} is neither a model's name nor a file"
        )
    if path.suffix.lower() == ".onnx":
        raise SpeechmillError(f"{title}.start_from: name the model.pt that {path.name} came from")
    if path.resolve().is_relative_to(Path(output).resolve()):
        raise SpeechmillError(
            f"{title}.start_from: this run may replace {path}, since it lies in the output "
            "folder; choose another `output`, or copy the file elsewhere"
        )
    saved = read_saved(path)
    if saved["network"] != model.name:
        raise SpeechmillError(
            f"{title}.start_from: the network in {path} is {saved['network']}, not {model.name}"
        )
    if model.enhances == bool(saved["labels"]):
        raise SpeechmillError(f"{title}.start_from: {path} is a model of the other branch")
    taken = {}
    for key, value in model.settings_in(saved).items():
        given = getattr(model, key)
        if given == getattr(defaults, key):
            taken[key] = value
        elif given != value and key in model.shape:
            raise SpeechmillError(f"{title}.{key}: {path} has {value}, not {given}; leave it out")
    return replace(model, start_from=str(path), **taken)


def check_chain(name: str, models: Mapping[str, Network], section: str) -> None:
    """Follow a model's chain of `start_from`, and raise at a link that loops or does not fit."""
    chain = [name]
    model = models[name]
    while (start := model.starts_from) is not None:
        other = models[start]
        if start in chain or other.name != model.name or other.shape != model.shape:
            raise SpeechmillError(
                f"{section}.{chain[-1]}.start_from: {start} should be a {model.name} with the same "
                f"{' and '.join(model.shape)} that does not itself start from this one"
            )
        chain.append(start)
        model = other
