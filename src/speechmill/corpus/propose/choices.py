"""What was proposed for a corpus, as `init` shows it and writes it down."""

from dataclasses import dataclass, field
from typing import Any

from speechmill.config.settings import CorpusSettings
from speechmill.corpus.sides import Splits
from speechmill.corpus.tables.grid import FILE
from speechmill.corpus.tables.table import UNHEADED, Table

COLUMN_ROLES = ("file", "label", "speaker", "split", "start", "end", "duration")


@dataclass
class Choices:
    """With `afresh`, as for `init`, proposals need not agree with those of earlier releases."""

    afresh: bool = False
    settings: dict[str, Any] = field(default_factory=dict)  # the layout, patterns and so on
    columns: dict[str, dict[str, str]] = field(default_factory=dict)  # table: heading: role or ""
    splits: dict[str, str] = field(default_factory=dict)  # as in the setting corpus.splits
    possible_speakers: list[str] = field(default_factory=list)  # columns for the sound to judge
    is_frozen: bool = False  # the labels are the clips.csv of an earlier run

    def add_table(self, table: Table) -> None:
        roles = {heading: role for role, heading in table.roles.items()}
        self.columns[str(table.path)] = {
            heading: roles.get(heading, "")
            for heading in table.columns
            if heading != FILE and not heading.startswith(UNHEADED)
        }
        if table.time_unit not in ("auto", "seconds"):
            self.settings["time_unit"] = table.time_unit

    def with_splits_of(self, corpus: CorpusSettings) -> Splits:
        return Splits(self.splits | corpus.splits)

    def as_settings(self) -> dict[str, Any]:
        """Return the whole description. A column is named where all the tables agree on it."""
        settings, tables = dict(self.settings), list(self.columns.values())
        for role in COLUMN_ROLES:
            headings = {next((h for h in own if own[h] == role), None) for own in tables}
            if len(headings) == 1 and (heading := headings.pop()):
                settings[f"{role}_column"] = heading
        with_role = {heading for own in tables for heading in own if own[heading]}
        with_role.update(self.possible_speakers)
        if others := sorted({heading for own in tables for heading in own} - with_role):
            settings["ignore_columns"] = others
        return settings | ({"splits": self.splits} if self.splits else {})
