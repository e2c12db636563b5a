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
    """A record of what was proposed for one corpus, which the proposers fill in as they go.

    With `afresh`, as for `init`, proposals need not agree with those of earlier releases.
    """

    afresh: bool = False
    settings: dict[str, Any] = field(default_factory=dict)  # the layout, patterns and so on
    # For each table's path, the role of each heading; "" for a column that has none.
    columns: dict[str, dict[str, str]] = field(default_factory=dict)
    splits: dict[str, str] = field(default_factory=dict)  # as in the setting corpus.splits
    possible_speakers: list[str] = field(default_factory=list)  # columns for the sound to judge
    is_frozen: bool = False  # the labels are the clips.csv of an earlier run

    def add_table(self, table: Table) -> None:
        """Record the roles of a table's columns, and its unit of time unless that is seconds."""
        roles = {heading: role for role, heading in table.roles.items()}
        self.columns[str(table.path)] = {
            heading: roles.get(heading, "")
            for heading in table.columns
            if heading != FILE and not heading.startswith(UNHEADED)
        }
        if table.time_unit not in ("auto", "seconds"):
            self.settings["time_unit"] = table.time_unit

    def with_splits_of(self, corpus: CorpusSettings) -> Splits:
        """Return the proposed splits, overridden by those that the config gives."""
        return Splits(self.splits | corpus.splits)

    def as_settings(self) -> dict[str, Any]:
        """Return the whole description. A column is named where all the tables agree on it."""
        settings = dict(self.settings)
        for role in COLUMN_ROLES:
            if heading := self._agreed_heading(role):
                settings[f"{role}_column"] = heading
        if ignored := self._headings_without_role():
            settings["ignore_columns"] = ignored
        if self.splits:
            settings["splits"] = self.splits
        return settings

    def _agreed_heading(self, role: str) -> str | None:
        """Return the heading that has a role in every table, or None if there is no such one."""
        headings = set()
        for roles in self.columns.values():
            with_role = (heading for heading in roles if roles[heading] == role)
            headings.add(next(with_role, None))
        return headings.pop() if len(headings) == 1 else None

    def _headings_without_role(self) -> list[str]:
        """Return the headings that have no role in any table, and are not possible speakers."""
        tables = self.columns.values()
        headings = {heading for roles in tables for heading in roles}
        with_role = {heading for roles in tables for heading in roles if roles[heading]}
        return sorted(headings - with_role - set(self.possible_speakers))
