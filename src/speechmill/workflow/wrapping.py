"""How `engine` and `scheduling`, and nothing else, reach into Snakemake's private API."""

from functools import partial
from typing import Any


def wrap(owner: Any, name: str, wrapper: Any) -> None:
    """Have calls of a method go to `wrapper`, with the method as its first argument."""
    setattr(owner, name, partial(wrapper, getattr(owner, name)))
