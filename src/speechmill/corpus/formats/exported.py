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
    return fields.keys() >= {"clip", "file_hash", "language", "seconds", "speaker"}


def as_exported(row: Recording, fields: Mapping[str, Any], folder: Folder) -> Recording:
    """Return the row that an exported clip's fields and columns give. Any other is left alone."""
    if is_exported(said := {**fields, **row.columns}):
        with suppress(TypeError, ValueError):
            folder.longest_exported = max(folder.longest_exported, float(said["seconds"]))
            return row._replace(
                name=str(said["clip"]),
                origin=str(said["file_hash"]),
                label=str(said["language"]),
                speaker=str(said["speaker"]),
                columns={key: own for key, own in said.items() if key not in OURS} or NO_COLUMNS,
            )
    return row
