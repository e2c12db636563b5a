"""Clips that speechmill itself exported. They keep their names, and the ties of their source."""

from collections.abc import Mapping
from contextlib import suppress
from typing import Any

from speechmill.corpus.folder import Folder
from speechmill.corpus.recording import NO_COLUMNS, Recording

# What every export says of a clip, beside the user's own columns.
OURS = {
    "clip",
    "cls",
    "file",
    "file_hash",
    "group",
    "label",
    "language",
    "seconds",
    "speaker",
    "start",
}


def is_exported(fields: Mapping[str, Any]) -> bool:
    """Tell whether a recording's fields are those that speechmill's exports write."""
    return fields.keys() >= {"clip", "file_hash", "language", "seconds", "speaker"}


def as_exported(row: Recording, fields: Mapping[str, Any], folder: Folder) -> Recording:
    """Return the row that an exported clip's fields and columns give. Any other is left alone.

    Also keeps `folder.longest_exported` up to date.
    """
    values = {**fields, **row.columns}
    if not is_exported(values):
        return row
    with suppress(TypeError, ValueError):
        folder.longest_exported = max(folder.longest_exported, float(values["seconds"]))
        user_columns = {key: value for key, value in values.items() if key not in OURS}
        return row._replace(
            name=str(values["clip"]),
            origin=str(values["file_hash"]),
            label=str(values["language"]),
            speaker=str(values["speaker"]),
            columns=user_columns or NO_COLUMNS,
        )
    return row
