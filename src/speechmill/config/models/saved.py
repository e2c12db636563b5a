"""Reads what a model's file says of itself, without torch and without its weights."""

import pickle
from collections import OrderedDict
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any
from zipfile import ZipFile

from speechmill.runtime.errors import SpeechmillError

FORMAT = 1


def read_saved(path: Path) -> dict[str, Any]:
    """Return the content of a model's file, with None in place of each tensor."""
    with explained(path), ZipFile(path) as archive:
        [name] = [name for name in archive.namelist() if name.endswith("/data.pkl")]
        with archive.open(name) as file:
            return checked(path, _PlainValues(file).load())


def checked(path: Path, content: dict[str, Any]) -> dict[str, Any]:
    """Return the content of a file, if it is a model in a format that this release reads."""
    if content.get("format", FORMAT) != FORMAT:
        raise SpeechmillError(f"{path} has format {content['format']}; upgrade speechmill")
    if not {"network", "arguments", "frontend", "labels"} <= content.keys():
        raise ValueError("it is some other file of tensors")
    return content


@contextmanager
def explained(path: Path) -> Iterator[None]:
    """Turn any error in reading or using a model's file into one line."""
    try:
        yield
    except (FileNotFoundError, IsADirectoryError, PermissionError) as error:
        raise SpeechmillError(f"{path}: {error.strerror}") from None
    except SpeechmillError:
        raise
    except Exception:  # a damaged or foreign file shows as almost any error
        raise SpeechmillError(f"{path} is not a whole speechmill model") from None


class _PlainValues(pickle.Unpickler):
    """An unpickler that imports and calls nothing that the file names."""

    def find_class(self, module: str, name: str) -> Any:
        return OrderedDict if name == "OrderedDict" else _nothing

    def persistent_load(self, identity: Any) -> None:
        """Stand in for a tensor's numbers, which lie elsewhere in the file."""


def _nothing(*arguments: object) -> None:
    """Stand in for the function that would build a tensor."""
