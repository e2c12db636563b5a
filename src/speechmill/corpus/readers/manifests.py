"""Finds the JSON files of a corpus that may list its recordings."""

from functools import lru_cache

from speechmill.corpus.folder import Folder
from speechmill.corpus.records import first_text, is_json


@lru_cache(maxsize=1)
def json_files(folder: Folder) -> dict[str, str]:
    """The start of each. One that is named after a recording describes only that."""
    files = [file for file in folder.others if is_json(file)]
    own = {file.rpartition(".")[0] for file in folder.audio} if files else set()
    lists = (file for file in files if file.rpartition(".")[0] not in own)
    return {file: first_text(folder.root / file) for file in lists}
