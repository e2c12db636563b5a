"""NeMo's manifests: JSON lines with `audio_filepath`, for loose or tarred audio."""

import re

from speechmill.corpus.folder import Folder
from speechmill.corpus.formats.json_lists import json_lists
from speechmill.corpus.tables.table import Table

FILE = "audio_filepath"
ROLES = {  # the keys that may have each, with the one that counts first
    "start": ["offset"],
    "duration": ["duration"],
    "channel": ["channel_selector", "channel"],
    "label": ["source_lang"],
}
KNOWN = ("channel", "shard_id", "target_lang", "task", "taskname", "pnc")  # no speakers or splits
LATER_SPAN = re.compile(r"-sub\d+(?=\.\w+$)")


def manifests_in(folder: Folder) -> list[str]:
    return [file for file, head in json_lists(folder).items() if f'"{FILE}"' in head]


def adapt(table: Table) -> None:
    """Give NeMo's keys their roles, and name each file as its tar does.

    The tar holds a file once, although its later spans are listed as NAME-sub1.wav and so on.
    """
    for role, keys in ROLES.items():
        if present := [key for key in keys if key in table.others()]:
            table.roles.setdefault(role, present[0])
    table.time_unit = "seconds"
    listed = set(files := table.cells("file"))
    for at, file in enumerate(files):
        if "-sub" in file and (first := LATER_SPAN.sub("", file)) in listed:
            files[at] = first
