"""Files that hold many recordings: tar, zip, Parquet, Arrow and Kaldi's ark. All are read in place.

A member's path is its archive's, a slash and its own name. Each format is a module with
`list_members(path, hashed, shelf)` and a context manager `reader(path)`. `hashed` asks for a hash
of each member, which decoding needs. `shelf` is a folder for copies of the lists (tables and
manifests) that lie among the recordings.
"""

from importlib import import_module
from types import ModuleType

from speechmill.corpus.archives.names import archive_format


def format_of(path: str) -> ModuleType:
    """Return the module that reads an archive, as the archive's suffix says."""
    return import_module(f"{__name__}.{archive_format(path)}")
