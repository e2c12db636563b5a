"""Fetches a Whisper encoder, and keeps it as one file that needs only torch to open."""

import json
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import torch

from speechmill.networks.whisper.module import Head, Whisper
from speechmill.runtime.errors import DamagedFile, PassingTrouble, SpeechmillError, needs_extra
from speechmill.training.tensors import load_tensors, save_tensors

WHOLE = "model.safetensors"  # all the weights in one file
INDEX = "model.safetensors.index.json"  # which file has each weight, where there are several


def pinned(source: str) -> str:
    """Resolve a Hugging Face `name` or `name@revision` to `name@commit`."""
    with _explained(source):
        snapshot = _fetch(source, "config.json").parent  # the hub names it after the commit
    return f"{source.partition('@')[0]}@{snapshot.name}"


def pretrained_whisper(source: str) -> Whisper:
    """Return a network with the pretrained encoder from a folder, or from Hugging Face.

    Only JSON and safetensors are read. The head is untrained, and has one class.
    """
    from safetensors import safe_open

    with _explained(source):
        config = json.loads(_fetch(source, "config.json").read_bytes())
        network = Whisper(
            classes=1,
            bands=config["num_mel_bins"],
            width=config["d_model"],
            heads=config["encoder_attention_heads"],
            # The last sixth of the layers tells languages apart no better than those before it.
            depth=config["encoder_layers"] - config["encoder_layers"] // 6,
        )
        found = {}
        for path in _weight_files(source):
            with safe_open(path, "pt") as file:
                for key in file.keys():  # noqa: SIM118
                    name = key.removeprefix("model.")
                    if name.startswith("encoder."):
                        found[name] = file.get_tensor(key)
        wanted = network.encoder.state_dict()
        network.encoder.load_state_dict({name: found[f"encoder.{name}"] for name in wanted})
    return network


def _weight_files(source: str) -> list[Path]:
    """Fetch the one file of weights, or else those of several that hold the encoder's."""
    try:
        return [_fetch(source, WHOLE)]
    except Exception as missing:
        try:
            file_of = json.loads(_fetch(source, INDEX).read_bytes())["weight_map"]
        except Exception:
            raise missing from None
    names = {file_of[key] for key in file_of if "encoder." in key}
    return [_fetch(source, name) for name in names]


def _fetch(source: str, file: str) -> Path:
    """Return the path of a file of the source, which is downloaded unless that is a folder."""
    if os.path.isdir(source):
        return Path(source, file).resolve(strict=True)
    with needs_extra("whisper", "fetching an encoder"):
        from huggingface_hub import hf_hub_download
    name, _, revision = source.partition("@")
    return Path(hf_hub_download(name, file, revision=revision or None))


@contextmanager
def _explained(source: str) -> Iterator[None]:
    """Turn any failure to load an encoder into an error that says what the user can do."""
    try:
        yield
    except SpeechmillError:
        raise
    except Exception as error:  # the hub's, the network's and the files' many kinds of error
        cause = f"{type(error).__name__}: {error}".splitlines()[0]
        raise PassingTrouble(
            f"cannot load a Whisper encoder from {source} ({cause}); name another in its "
            "`encoder` setting, or train tdnn, which needs no download"
        ) from None


def save_encoder(path: Path, network: Whisper) -> None:
    """Write all of a network but its head to one file."""
    state = network.state_dict()
    weights = {name: weight for name, weight in state.items() if not name.startswith("head.")}
    save_tensors(
        path, {"arguments": network.arguments, "weights": weights, "origin": network.origin}
    )


def load_encoder(path: Path, *, classes: int = 1) -> Whisper:
    """Return the network that `save_encoder` wrote, with a new head for so many classes."""
    try:
        content = load_tensors(path)
    except Exception:
        raise DamagedFile(path, "it is not a whole encoder") from None
    with torch.device("meta"):  # spares initialising weights that are about to be replaced
        network = Whisper(**content["arguments"] | {"classes": classes})
    network.load_state_dict(content["weights"], assign=True, strict=False)
    network.origin = content.get("origin", "")
    network.head = Head(network.head.linear.in_features, classes)
    return network
