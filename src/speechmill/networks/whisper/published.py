"""Reads a published Whisper's files, from a folder or from Hugging Face.

Only JSON and safetensors are read.
"""

import json
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from torch import Tensor

from speechmill.runtime.errors import PassingTrouble, SpeechmillError, needs_extra

WHOLE = "model.safetensors"  # all the weights in one file
INDEX = "model.safetensors.index.json"  # which file has each weight, where there are several


def pinned(source: str) -> str:
    """Resolve a Hugging Face `name` or `name@revision` to `name@commit`. A folder gives ""."""
    if os.path.isdir(source):
        return ""
    with explained(source):
        snapshot = _fetch(source, "config.json").parent  # the hub names it after the commit
    return f"{source.partition('@')[0]}@{snapshot.name}"


def read_config(source: str) -> dict[str, Any]:
    """Return the model's `config.json`."""
    return dict(json.loads(_fetch(source, "config.json").read_bytes()))


def encoder_sizes(config: dict[str, Any]) -> dict[str, int]:
    """Return the arguments of an `Encoder` of the published size."""
    return {
        "bands": config["num_mel_bins"],
        "width": config["d_model"],
        "heads": config["encoder_attention_heads"],
        "depth": config["encoder_layers"],
    }


def read_weights(source: str, part: str) -> dict[str, Tensor]:
    """Return the weights of the `encoder` or the `decoder`, by their names within it."""
    from safetensors import safe_open

    weights = {}
    for path in _weight_files(source, part):
        with safe_open(path, "pt") as file:
            for key in file.keys():  # noqa: SIM118
                owner, _, name = key.removeprefix("model.").partition(".")
                if owner == part:
                    weights[name] = file.get_tensor(key)
    return weights


@contextmanager
def explained(source: str) -> Iterator[None]:
    """Turn any failure to load Whisper into an error that says what the user can do."""
    try:
        yield
    except SpeechmillError:
        raise
    except Exception as error:  # the hub's, the network's and the files' many kinds of error
        cause = f"{type(error).__name__}: {error}".splitlines()[0]
        raise PassingTrouble(
            f"cannot load a Whisper encoder from {source} ({cause}); name one on Hugging Face, "
            "such as openai/whisper-small, or a folder with its config.json and safetensors"
        ) from None


def _weight_files(source: str, part: str) -> list[Path]:
    """Fetch the one file of weights, or else those of several that hold that part's."""
    try:
        return [_fetch(source, WHOLE)]
    except Exception as missing:
        try:
            file_of = json.loads(_fetch(source, INDEX).read_bytes())["weight_map"]
        except Exception:
            raise missing from None
    names = {file_of[key] for key in file_of if f"{part}." in key}
    return [_fetch(source, name) for name in names]


def _fetch(source: str, file: str) -> Path:
    """Return the path of a file of the source, which is downloaded unless that is a folder."""
    if os.path.isdir(source):
        return Path(source, file).resolve(strict=True)
    with needs_extra("whisper", "fetching an encoder"):
        from huggingface_hub import hf_hub_download
    name, _, revision = source.partition("@")
    return Path(hf_hub_download(name, file, revision=revision or None))
