"""Clips that speechmill itself exported. They keep their names, and the ties of their source."""

from collections.abc import Mapping
from contextlib import suppress
from typing import Any

from speechmill.corpus.folder import Folder
from speechmill.corpus.recording import Recording


def is_exported(fields: Mapping[str, Any]) -> bool:
    return fields.keys() >= {"clip", "file_hash", "language", "seconds", "speaker"}


def as_exported(row: Recording, fields: Mapping[str, Any], folder: Folder) -> Recording:
    """Any other row is left as it is."""
    if is_exported(fields):
        with suppress(TypeError, ValueError):
            folder.choices.longest_clip = max(folder.choices.longest_clip, float(fields["seconds"]))
            name, origin = str(fields["clip"]), str(fields["file_hash"])
            label, speaker = str(fields["language"]), str(fields["speaker"])
            return row._replace(name=name, origin=origin, label=label, speaker=speaker)
    return row
