"""Tar, zip and Parquet files that hold recordings. They are read in place, and never unpacked.

A member's path is its archive's, a slash and its own name. Each format is a module with
`list_members(path, hashed)` and a context manager `reader(path)`.
"""

from importlib import import_module
from types import ModuleType

from speechmill.corpus.archives.names import archive_format


def format_of(path: str) -> ModuleType:
    return import_module(f"{__name__}.{archive_format(path)}")
