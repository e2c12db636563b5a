"""What the split needs to know of a corpus besides its clips."""

import json
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

from speechmill.config.settings import CorpusSettings
from speechmill.corpus.manifest import Manifest
from speechmill.corpus.propose.columns import LONGEST_NAME, is_descriptive
from speechmill.corpus.recording import Recording
from speechmill.corpus.words import simplified
from speechmill.runtime.files import read_json


@dataclass(frozen=True)
class Clues:
    """The facts about a corpus that the split uses and that its clips do not carry."""

    frozen: bool = False  # the labels are the clips.csv of an earlier run
    corpora: list[str] = field(default_factory=list)  # their names, if there are several
    # The columns that could name speakers: for each, its value for each recording.
    columns: Mapping[str, Mapping[str, str]] = field(default_factory=dict)
    doubtful: list[str] = field(default_factory=list)  # the columns most likely to name speakers

    @classmethod
    def read(cls, path: Path) -> Clues:
        """Read the JSON that `as_bytes` gave."""
        return cls(**read_json(path))

    def as_bytes(self) -> bytes:
        return json.dumps(vars(self), separators=(",", ":")).encode()


NO_CLUES = Clues()


def clues_in(manifest: Manifest, corpora: tuple[CorpusSettings, ...]) -> Clues:
    """Gather the clues. Columns that cannot name speakers stay out, and so may be edited."""
    doubtful = {name for _, choices in manifest.readings for name in choices.possible_speakers}
    ignored = {simplified(name) for corpus in corpora for name in corpus.ignore_columns}
    rows = [row for row in manifest.recordings if row.columns and _lacks_speaker(row)]
    columns = {}
    for name in dict.fromkeys(name for row in rows for name in row.columns):
        if simplified(name) in ignored or is_descriptive(name):
            continue
        cells = {row.name: row.columns.get(name) for row in rows}
        values = {key: str(cell) for key, cell in cells.items() if _is_a_name(cell)}
        # Speakers' names differ, but recur.
        if name in doubtful or 1 < len(set(values.values())) <= 0.75 * len(values):
            columns[name] = values
    # Among several corpora, a root is called `<corpus>/audio`. A lone corpus's has no such prefix.
    corpus_names = {root.rpartition("/")[0] for root in manifest.roots} - {""}
    return Clues(
        frozen=all(choices.is_frozen for _, choices in manifest.readings),
        corpora=sorted(corpus_names),
        columns=columns,
        doubtful=[name for name in columns if name in doubtful],
    )


def _lacks_speaker(row: Recording) -> bool:
    """Tell whether a recording is in use, and the corpus does not say who speaks in it."""
    is_unnamed = row.speaker in ("", row.name) or row.speaker_guessed
    return is_unnamed and not (row.rejected or row.unused)


def _is_a_name(cell: object) -> bool:
    return isinstance(cell, str | int) and 0 < len(str(cell)) <= LONGEST_NAME
