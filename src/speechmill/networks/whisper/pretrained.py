"""Fetches a Whisper encoder, and keeps it as one file that needs only torch to open."""

import json
import os
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path

import torch

from speechmill.networks.whisper.module import Head, Whisper
from speechmill.runtime.errors import DamagedFile, PassingTrouble, SpeechmillError, needs_extra
from speechmill.training.tensors import load_tensors, save_tensors

WHOLE, INDEX = "model.safetensors", "model.safetensors.index.json"


def pinned(source: str) -> str:
    """A Hugging Face `name` or `name@revision`, as `name@commit`."""
    with _explained(source):
        snapshot = _fetch(source, "config.json").parent
    return f"{source.partition('@')[0]}@{snapshot.name}"


def pretrained_whisper(source: str) -> Whisper:
    """From a folder, or from Hugging Face. Only JSON and safetensors are read."""
    from safetensors import safe_open

    fetch = partial(_fetch, source)

    def weight_files() -> list[Path]:
        try:
            return [fetch(WHOLE)]
        except Exception as missing:
            try:
                places = json.loads(fetch(INDEX).read_bytes())["weight_map"]
            except Exception:
                raise missing from None
        return [fetch(name) for name in {places[key] for key in places if "encoder." in key}]

    with _explained(source):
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
    return network


def _fetch(source: str, file: str) -> Path:
    if os.path.isdir(source):
        return Path(source, file).resolve(strict=True)
    with needs_extra("whisper", "fetching an encoder"):
        from huggingface_hub import hf_hub_download
    name, _, revision = source.partition("@")
    return Path(hf_hub_download(name, file, revision=revision or None))


@contextmanager
def _explained(source: str) -> Iterator[None]:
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
    weights = {name: w for name, w in network.state_dict().items() if not name.startswith("head.")}
    save_tensors(
        path, {"arguments": network.arguments, "weights": weights, "origin": network.origin}
    )


def load_encoder(path: Path, *, classes: int = 1) -> Whisper:
    """With a new head."""
    try:
        content = load_tensors(path)
    except Exception:
        raise DamagedFile(path, "it is not a whole encoder") from None
    with torch.device("meta"):
        network = Whisper(**content["arguments"] | {"classes": classes})
    network.load_state_dict(content["weights"], assign=True, strict=False)
    network.origin = content.get("origin", "")
    network.head = Head(network.head.linear.in_features, classes)
    return network
