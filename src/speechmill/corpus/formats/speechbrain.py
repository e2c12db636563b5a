"""SpeechBrain's manifests: a JSON object keyed by id, whose `wav` names a file or part of one."""

import re

from speechmill.corpus.folder import Folder
from speechmill.corpus.formats.json_lists import json_lists
from speechmill.corpus.tables.records import KEYED
from speechmill.corpus.tables.text import AUDIO_NAME

FILE_KEY = re.compile(r'"(wav|file|file_path|path|audio)"\s*:')


def manifests_in(folder: Folder) -> list[str]:
    """Return the files of a folder that are SpeechBrain's manifests."""
    return [
        file
        for file, head in json_lists(folder).items()
        if KEYED.match(head) and FILE_KEY.search(head) and AUDIO_NAME.search(head)
    ]
