"""NeMo's manifests: JSON lines with `audio_filepath`, for loose or tarred audio."""

import re

from speechmill.corpus.folder import Folder
from speechmill.corpus.formats.json_lists import json_lists
from speechmill.corpus.tables.table import Table

FILE = "audio_filepath"
ROLES = {  # for each role, the keys that may play it, in order of preference
    "start": ["offset"],
    "duration": ["duration"],
    "channel": ["channel_selector", "channel"],
    "label": ["source_lang"],
}
# NeMo's keys that are known to hold neither speakers nor splits.
KNOWN = ("channel", "shard_id", "target_lang", "task", "taskname", "pnc")
LATER_SPAN = re.compile(r"-sub\d+(?=\.\w+$)")


def manifests_in(folder: Folder) -> list[str]:
    """Return the files of a folder that are NeMo's manifests."""
    return [file for file, head in json_lists(folder).items() if f'"{FILE}"' in head]


def adapt(table: Table) -> None:
    """Give NeMo's keys their roles, and name each file as its tar does.

    The tar holds a file once, although its later spans are listed as NAME-sub1.wav and so on.
    """
    for role, keys in ROLES.items():
        if present := [key for key in keys if key in table.others()]:
            table.roles.setdefault(role, present[0])
    table.time_unit = "seconds"
    files = table.cells("file")  # the table's own list, which is changed in place
    listed = set(files)
    for at, file in enumerate(files):
        if "-sub" in file and (first := LATER_SPAN.sub("", file)) in listed:
            files[at] = first
