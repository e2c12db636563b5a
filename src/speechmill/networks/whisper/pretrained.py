"""Fetches a Whisper encoder, and keeps it as one file that needs only torch to open."""

import json
import os
from pathlib import Path

import torch

from speechmill.errors import DamagedFile, PassingTrouble, SpeechmillError
from speechmill.networks.whisper.module import Head, Whisper
from speechmill.training.tensors import load_tensors, save_tensors

WHOLE, INDEX = "model.safetensors", "model.safetensors.index.json"


def pretrained_whisper(source: str) -> Whisper:
    """`source` is a folder or a Hugging Face name. Only JSON and safetensors are read from it."""
    try:
        from huggingface_hub import hf_hub_download
        from safetensors import safe_open
    except ImportError:
        raise SpeechmillError(
            "install the `whisper` extra: huggingface-hub and safetensors"
        ) from None

    def fetch(name: str) -> Path:
        local = os.path.isdir(source)
        return Path(source, name).resolve(True) if local else Path(hf_hub_download(source, name))

    def weight_files() -> list[Path]:
        try:
            return [fetch(WHOLE)]
        except Exception as missing:
            try:
                places = json.loads(fetch(INDEX).read_bytes())["weight_map"]
            except Exception:
                raise missing from None
        return [fetch(name) for name in {places[key] for key in places if "encoder." in key}]

    try:
        shape = json.loads(fetch("config.json").read_bytes())
        network = Whisper(
            classes=1,
            bands=shape["num_mel_bins"],
            width=shape["d_model"],
            heads=shape["encoder_attention_heads"],
            # The last sixth of the layers tells languages apart no better than those before it.
            depth=shape["encoder_layers"] - shape["encoder_layers"] // 6,
        )
        found = {}
        for path in weight_files():
            with safe_open(path, "pt") as file:
                for key in file.keys():  # noqa: SIM118
                    if (name := key.removeprefix("model.")).startswith("encoder."):
                        found[name] = file.get_tensor(key)
        wanted = network.encoder.state_dict()
        network.encoder.load_state_dict({name: found[f"encoder.{name}"] for name in wanted})
    except Exception as error:  # the hub's, the network's and the files' many kinds of error
        cause = f"{type(error).__name__}: {error}".splitlines()[0]
        raise PassingTrouble(
            f"cannot load a Whisper encoder from {source} ({cause}); name another in its "
            "`encoder` setting, or train tdnn, which needs no download"
        ) from None
    return network


def save_encoder(path: Path, network: Whisper) -> None:
    weights = {name: w for name, w in network.state_dict().items() if not name.startswith("head.")}
    save_tensors(path, {"arguments": network.arguments, "weights": weights})


def load_encoder(path: Path, *, classes: int = 1) -> Whisper:
    """With a new head."""
    try:
        content = load_tensors(path)
    except Exception:
        raise DamagedFile(path, "it is not a whole encoder") from None
    with torch.device("meta"):
        network = Whisper(**content["arguments"] | {"classes": classes})
    network.load_state_dict(content["weights"], assign=True, strict=False)
    network.head = Head(network.head.linear.in_features, classes)
    return network
