"""Files that hold many recordings: tar, zip, Parquet, Arrow and Kaldi's ark. All are read in place.

A member's path is its archive's, a slash and its own name. Each format is a module with
`list_members(path, hashed, shelf)` and a context manager `reader(path)`. `shelf` is a folder
for copies of the lists that lie among the recordings.
"""

from importlib import import_module
from types import ModuleType

from speechmill.corpus.archives.names import archive_format


def format_of(path: str) -> ModuleType:
    return import_module(f"{__name__}.{archive_format(path)}")
