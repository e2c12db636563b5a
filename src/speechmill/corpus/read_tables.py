"""Reads a corpus's tables into recordings, with what each table's own name says of them."""

import posixpath
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from speechmill.config.settings import CorpusSettings, each
from speechmill.corpus.folder import Folder
from speechmill.corpus.lists import List, audio_of, grid_of, places_of
from speechmill.corpus.locate import likely_bases, locate, locate_among
from speechmill.corpus.paths import Paths, with_values
from speechmill.corpus.propose.choices import Choices
from speechmill.corpus.propose.columns import is_descriptive
from speechmill.corpus.propose.tables import (
    describe_published_table,
    describe_table,
    unread_columns,
)
from speechmill.corpus.propose.times import add_times
from speechmill.corpus.questions import which_split
from speechmill.corpus.recording import Recording
from speechmill.corpus.sides import Splits, split_named
from speechmill.corpus.suffixes import is_audio
from speechmill.corpus.tables.grid import Grid
from speechmill.corpus.tables.headings import HEADINGS
from speechmill.corpus.tables.keyed import by_file
from speechmill.corpus.tables.table import UNHEADED, Table, recordings_in
from speechmill.corpus.words import simplified
from speechmill.runtime.errors import Question


@dataclass
class TableReader:
    """Reads the tables of one corpus. Rows for one file are joined later."""

    folder: Folder
    corpus: CorpusSettings
    choices: Choices
    eager_times: bool = False
    grids: dict[str, Grid] = field(default_factory=dict)  # tables that were read, by their paths

    def __post_init__(self) -> None:
        self.paths = Paths(each(self.corpus.pattern), "corpus.pattern", self.folder.root)

    def users_tables(self, lists: Sequence[List], *, chosen: bool = True) -> list[Recording]:
        """Read tables that may each be a split, or add speakers or splits to the others.

        A lone table that the user has `chosen` is there to be trained on, whatever it is called.
        """
        recordings: list[Recording] = []
        placed: dict[str, set[str]] = {}  # the files of each labelled table that gives a split
        unplaced: dict[str, set[str]] = {}
        are_apart = len({own.document.path.parent for own in lists}) > 1
        for own in lists:
            path = own.document.path
            # Tables that lie apart, as train/labels.csv does, may be named by their folders.
            name = path.parent.name if are_apart and not split_named(path.stem) else path.name
            given = Splits(self.corpus.splits).given(path.name, path.stem, name)
            given = own.side if "split" in own.values else given
            side = split_named(name) if given is None else given
            if not (chosen or side or given == "" or len(lists) > 1):
                side = split_named(self.folder.relative(path))
            table = self._users_table(own, side, is_alone=len(lists) == 1)
            rows = self.recordings(table, own, side)
            labelled = any(row.label for row in rows)
            if chosen and labelled and len(lists) == 1 and given is None:
                side = ""
            if side:
                self.choices.splits[own.values.get("split", name)] = side
                rows = [row if row.split else row._replace(split=side) for row in rows]
            if labelled:
                undivided = given is None and not any(row.split for row in rows)
                files = (unplaced if undivided else placed).setdefault(path.name, set())
                files.update(row.file for row in rows if len(lists) > 1)
            recordings += rows
        known = set().union(*placed.values())
        if placed and (strays := [name for name, files in unplaced.items() if not files <= known]):
            raise which_split("the table", strays, placed)
        return recordings

    def published_list(self, own: List, grid: Grid | None = None) -> list[Recording]:
        """Read a list of a published layout; or `grid` in its place."""
        corpus = replace(self.corpus, speaker_column=None) if own.side == "unused" else self.corpus
        grid = grid or grid_of(own.document, self.folder, corpus, quotes_are_text=True)
        if own.side == "unused" and not grid.rows:
            return []
        labelled = not (corpus.headings or "label" in own.values)
        table = describe_published_table(
            grid, self.folder, corpus, self.choices, labelled=labelled, in_paths=own.values
        )
        rows = self.recordings(table, own)
        return [row if row.split else row._replace(split=own.side or "") for row in rows]

    def unlabelled_table(self, grid: Grid, bases: Sequence[Path]) -> list[Recording]:
        """Read a table that may or may not give labels, whose paths start from one of `bases`."""
        table = describe_table(
            grid, self.folder, self.corpus, self.choices, labelled=False, in_paths=self.paths.names
        )
        return self._located(table, locate(self.folder, table.cells("file"), bases))

    def recordings(self, table: Table, own: List, side: str = "") -> list[Recording]:
        """Return a described table's rows, with the values of its own path's wildcards."""
        rows = self._located(table, self._find(table.cells("file"), own, side))
        values = {name: value for name, value in own.values.items() if name != "split"}
        if self.corpus.label_column:
            values.pop("label", None)
        return [with_values(row, dict(values), "") for row in rows] if values else rows

    def _located(self, table: Table, found: Sequence[str | None]) -> list[Recording]:
        eager = self.eager_times or self.choices.afresh or bool(self.corpus.headings)
        add_times(table, found, self.folder, self.corpus, eager=eager)
        self.choices.add_table(table)
        return recordings_in(table, found, self.folder)

    def _users_table(self, own: List, side: str, *, is_alone: bool) -> Table:
        """A table may lack labels, unless it has a column that might hold them."""
        folder, corpus = self.folder, self.corpus
        grid = self.grids.pop(str(own.document.path), None) or grid_of(own.document, folder, corpus)
        if self.paths.names and not folder.audio:
            folder.open_archives()
        grid = (self.paths.names and by_file(grid, self.paths, folder, corpus)) or grid
        in_paths = {*self.paths.names, *own.values}

        def described(*, labelled: bool) -> Table:
            return describe_table(
                grid, folder, corpus, self.choices, labelled=labelled, in_paths=in_paths
            )

        try:
            return described(labelled=True)
        except Question:
            if "label" in in_paths and not corpus.label_column:
                return described(labelled=False)
            ignores_labels = any(simplified(h) in HEADINGS["label"] for h in corpus.ignore_columns)
            if is_alone and not (side or ignores_labels or corpus.headings):
                raise
            table = described(labelled=False)
            unread = [h for h in unread_columns(table, corpus) if not h.startswith(UNHEADED)]
            if side != "test" and not all(map(is_descriptive, unread)):
                raise
            return table

    def _find(self, listed: list[str], own: List, side: str) -> list[str | None]:
        """Find a list's files where `listed_in` says, or else from the likeliest folder."""
        folder, place = self.folder, own.document.path.parent
        if self.corpus.listed_in and folder.has_unlisted_clips:
            clips = places_of(own, folder, self.corpus)[0]
            names = map(posixpath.basename, listed)
            return [f"{clips}/{name if is_audio(name) else f'{name}.mp3'}" for name in names]
        if self.corpus.listed_in:
            if not audio_of(own, folder, self.corpus):
                folder.open_archives()
            return locate_among(audio_of(own, folder, self.corpus), listed)
        return locate(folder, listed, likely_bases(folder, place, listed, side))
