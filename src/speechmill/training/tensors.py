"""Files of tensors and plain values. Opening one runs none of its code."""

import io
import zipfile
from pathlib import Path
from typing import Any

import torch


def save_tensors(path: Path, content: dict[str, Any]) -> None:
    """Write a dictionary of tensors and plain values to a file.

    It goes through memory, because torch reports a full disk as a bug in its archive writer.
    """
    buffer = io.BytesIO()
    torch.save(content, buffer)
    path.write_bytes(buffer.getbuffer())


def load_tensors(path: Path) -> dict[str, Any]:
    """Read what `save_tensors` wrote, onto the CPU.

    A damaged or foreign file shows as almost any error.
    """
    with zipfile.ZipFile(path) as archive:  # torch writes checksums, but does not check them
        if name := archive.testzip():
            raise ValueError(f"the checksum of {name} is wrong")
    return dict(torch.load(path, map_location="cpu", weights_only=True))
