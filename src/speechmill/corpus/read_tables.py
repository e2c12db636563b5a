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
    """A reader for the tables of one corpus. Rows for one file are joined later."""

    folder: Folder
    corpus: CorpusSettings
    choices: Choices
    eager_times: bool = False  # whether times cut out parts whenever they fit into the files
    grids: dict[str, Grid] = field(default_factory=dict)  # tables that were read, by their paths

    def __post_init__(self) -> None:
        self.paths = Paths(each(self.corpus.pattern), "corpus.pattern", self.folder.root)

    def users_tables(self, lists: Sequence[List], *, chosen: bool = True) -> list[Recording]:
        """Read tables that may each be a split, or add speakers or splits to the others.

        A lone table that the user has `chosen` is there to be trained on, whatever it is called.
        """
        recordings: list[Recording] = []
        placed: dict[str, set[str]] = {}  # the files of each labelled table that gives a split
        unplaced: dict[str, set[str]] = {}  # and of each that gives none
        is_alone = len(lists) == 1
        are_apart = len({source.document.path.parent for source in lists}) > 1
        for source in lists:
            path = source.document.path
            # Tables that lie apart, as train/labels.csv does, may be named by their folders.
            name = path.parent.name if are_apart and not split_named(path.stem) else path.name
            # `given` is None if the settings say nothing, and "" if they say that it is no side.
            if "split" in source.values:
                given = source.side
            else:
                given = Splits(self.corpus.splits).given(path.name, path.stem, name)
            if given is not None:
                side = given
            elif is_alone and not chosen:
                side = split_named(name) or split_named(self.folder.relative(path))
            else:
                side = split_named(name)
            table = self._users_table(source, side, is_alone=is_alone)
            rows = self.recordings(table, source, side)
            labelled = any(row.label for row in rows)
            if chosen and labelled and is_alone and given is None:
                side = ""
            if side:
                self.choices.splits[source.values.get("split", name)] = side
                rows = [row if row.split else row._replace(split=side) for row in rows]
            if labelled and not is_alone:
                gives_split = given is not None or any(row.split for row in rows)
                tables = placed if gives_split else unplaced
                tables.setdefault(path.name, set()).update(row.file for row in rows)
            recordings += rows
        _refuse_stray_tables(placed, unplaced)
        return recordings

    def published_list(self, source: List, grid: Grid | None = None) -> list[Recording]:
        """Read a list of a published layout. A `grid`, such as a sample, replaces its cells."""
        corpus = self.corpus
        if source.side == "unused":
            corpus = replace(corpus, speaker_column=None)
        grid = grid or grid_of(source.document, self.folder, corpus, quotes_are_text=True)
        if source.side == "unused" and not grid.rows:
            return []
        labelled = not (corpus.headings or "label" in source.values)
        table = describe_published_table(
            grid, self.folder, corpus, self.choices, labelled=labelled, in_paths=source.values
        )
        rows = self.recordings(table, source)
        return [row if row.split else row._replace(split=source.side or "") for row in rows]

    def unlabelled_table(self, grid: Grid, bases: Sequence[Path]) -> list[Recording]:
        """Read a table that may or may not give labels, whose paths start from one of `bases`."""
        table = describe_table(
            grid, self.folder, self.corpus, self.choices, labelled=False, in_paths=self.paths.names
        )
        return self._located(table, locate(self.folder, table.cells("file"), bases))

    def recordings(self, table: Table, source: List, side: str = "") -> list[Recording]:
        """Return a described table's rows, with the values of its own path's wildcards."""
        rows = self._located(table, self._find(table.cells("file"), source, side))
        values = {name: value for name, value in source.values.items() if name != "split"}
        if self.corpus.label_column:
            values.pop("label", None)
        if not values:
            return rows
        return [with_values(row, dict(values), side="") for row in rows]

    def _located(self, table: Table, found: Sequence[str | None]) -> list[Recording]:
        """Return a table's rows as recordings, given the file that was `found` for each."""
        eager = self.eager_times or self.choices.afresh or bool(self.corpus.headings)
        add_times(table, found, self.folder, self.corpus, eager=eager)
        self.choices.add_table(table)
        return recordings_in(table, found, self.folder)

    def _users_table(self, source: List, side: str, *, is_alone: bool) -> Table:
        """Read one of the user's tables, and give its columns their roles.

        A table may lack labels, unless it has a column that might hold them.
        """
        folder, corpus = self.folder, self.corpus
        already_read = self.grids.pop(str(source.document.path), None)
        grid = already_read or grid_of(source.document, folder, corpus)
        if self.paths.names and not folder.audio:
            folder.open_archives()
        if self.paths.names:  # its rows may be keyed by a wildcard, such as the speaker
            grid = by_file(grid, self.paths, folder, corpus) or grid
        in_paths = {*self.paths.names, *source.values}

        def described(*, labelled: bool) -> Table:
            return describe_table(
                grid, folder, corpus, self.choices, labelled=labelled, in_paths=in_paths
            )

        try:
            return described(labelled=True)
        except Question:
            if "label" in in_paths and not corpus.label_column:
                return described(labelled=False)
            ignores_labels = any(
                simplified(heading) in HEADINGS["label"] for heading in corpus.ignore_columns
            )
            if is_alone and not (side or ignores_labels or corpus.headings):
                raise
            table = described(labelled=False)
            unread = [
                heading
                for heading in unread_columns(table, corpus)
                if not heading.startswith(UNHEADED)
            ]
            if side != "test" and not all(map(is_descriptive, unread)):
                raise
            return table

    def _find(self, listed: list[str], source: List, side: str) -> list[str | None]:
        """Find a list's files where `listed_in` says, or else from the likeliest folder."""
        folder = self.folder
        if self.corpus.listed_in and folder.has_unlisted_clips:
            clips = places_of(source, folder, self.corpus)[0]
            names = map(posixpath.basename, listed)
            return [
                f"{clips}/{name}" if is_audio(name) else f"{clips}/{name}.mp3" for name in names
            ]
        if self.corpus.listed_in:
            if not audio_of(source, folder, self.corpus):
                folder.open_archives()
            return locate_among(audio_of(source, folder, self.corpus), listed)
        bases = likely_bases(folder, source.document.path.parent, listed, side)
        return locate(folder, listed, bases)


def _refuse_stray_tables(placed: dict[str, set[str]], unplaced: dict[str, set[str]]) -> None:
    """Ask for the side of any table that gives none, if it lists files that the others do not."""
    if not placed:
        return
    known = set().union(*placed.values())
    if strays := [name for name, files in unplaced.items() if not files <= known]:
        raise which_split("the table", strays, placed)
