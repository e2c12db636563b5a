"""`pairs.csv`: a row for each pair, with what was mixed into it and the user's own columns."""

import posixpath
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from speechmill.config.sampling import SPEECH_RATE
from speechmill.corpus.clips import Utterance
from speechmill.prepare.own_columns import OwnColumns, as_text
from speechmill.runtime.files import read_csv, read_rows, write_csv

MIXED_IN = (
    "noise",
    "offset",
    "snr",
    "rir",
)  # for a recorded pair, the user's columns may give these
MOST_VALUES = 30  # files of noise or rooms. Scores of more go by their folders
CONDITIONS = ("speaker", "noise", "snr", "rir")  # that scores are broken down by


class PairRow(NamedTuple):
    """The columns that every `pairs.csv` has. They mean what they do in an `Utterance`."""

    clip: str
    file: str
    split: str
    reason: str
    speaker: str
    seconds: float
    noise: str
    offset: str
    snr: str
    rir: str
    shard: str


@dataclass
class PairTable:
    """The pairs' rows, and the user's columns beside them."""

    rows: list[PairRow]
    columns: OwnColumns

    @classmethod
    def of(cls, utterances: Iterable[Utterance], columns: OwnColumns) -> PairTable:
        """Join decoded pairs with what a pattern or a list says of them."""
        others = [name for name in columns.names if name.casefold() not in MIXED_IN]
        rows, values = [], {}
        for utterance in sorted(utterances):
            cells = utterance._asdict() | {"seconds": round(utterance.samples / SPEECH_RATE, 4)}
            own = columns.of(utterance.clip)
            for name, value in own.items():
                if name not in others and value and not utterance.is_mixed:
                    cells[name.casefold()] = value
            rows.append(PairRow._make(cells[name] for name in PairRow._fields))
            values[utterance.clip] = [own[name] for name in others]
        return cls(rows, OwnColumns(others, values))

    @classmethod
    def read(cls, path: Path) -> PairTable:
        """Read what `write` wrote."""
        records = read_csv(path)
        names = [name for name in records[0] if name not in PairRow._fields]
        values = {record["clip"]: [record[name] or None for name in names] for record in records}
        return cls(read_rows(path, PairRow), OwnColumns(names, values))

    def write(self, path: Path) -> None:
        """Write the table as CSV."""
        rows = ([*row, *map(as_text, self.columns.of(row.clip).values())] for row in self.rows)
        write_csv(path, [*PairRow._fields, *self.columns.names], rows)

    def conditions(self, clips: Sequence[str]) -> dict[str, list[str]]:
        """Return the cells of the pairs of those names, in each column that scores may go by."""
        by_name = {row.clip: row for row in self.rows}
        ours = {name: [getattr(by_name[clip], name) for clip in clips] for name in CONDITIONS}
        for name in ("noise", "rir"):  # of very many files, each would have too few pairs
            folders = list(map(posixpath.dirname, ours[name]))
            if len(set(ours[name])) > MOST_VALUES and len(set(folders)) > 1:
                ours[name] = folders
        return ours | self.columns.cells(clips)
