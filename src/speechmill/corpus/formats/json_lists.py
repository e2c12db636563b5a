"""Finds the JSON files of a corpus that may list its recordings."""

from functools import lru_cache

from speechmill.corpus.folder import Folder
from speechmill.corpus.suffixes import without_suffix
from speechmill.corpus.tables.records import first_text, is_json


def json_lists(folder: Folder) -> dict[str, str]:
    """Return each JSON file that may be a list, with the text that it starts with.

    A file that is named after a recording describes only that one, and is left out.
    """
    return _json_lists(folder, len(folder.files))


@lru_cache(maxsize=1)
def _json_lists(folder: Folder, count: int) -> dict[str, str]:
    """Do the search. `count` renews the cached answer when archives have added to the files."""
    files = [file for file in folder.others if is_json(file)]
    recordings = set(map(without_suffix, folder.audio)) if files else set()
    lists = (file for file in files if without_suffix(file) not in recordings)
    return {file: first_text(folder.document(file)) for file in lists}
